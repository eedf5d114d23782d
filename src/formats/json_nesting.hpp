#pragma once

#include "formats/byte_scan.hpp"

namespace weir::formats {

/// Follows the strings and brackets of JSON that arrives in pieces, without checking it.
class JsonNesting {
 public:
  /// Calls `visit(offset)` for each bracket that closes a top-level value, and each comma directly inside
  /// one. `text` lies in a `Buffer`, and goes on from the text before.
  template <class Visit>
  void scan(std::string_view text, Visit visit) {
    mark_bytes(text, "\"", quotes_);
    mark_bytes(text, "\\", backslashes_);
    mark_bytes(text, "[]{}", brackets_);
    mark_bytes(text, ",", commas_);
    for (size_t word = 0; word < quotes_.size(); ++word) {
      const size_t base = word * 64;
      const uint64_t escaped = find_escaped(backslashes_[word], std::min<size_t>(64, text.size() - base));
      const uint64_t strings = between_pairs(quotes_[word] & ~escaped) ^ in_string_;
      in_string_ = 0 - (strings >> 63);
      const uint64_t brackets = brackets_[word] & ~strings;
      uint64_t marks = brackets == 0 && depth_ != 1 ? 0 : brackets | (commas_[word] & ~strings);
      while (marks != 0) {
        const size_t at = base + take_mark(marks);
        const char mark = text[at];
        const bool closes = mark == ']' || mark == '}';
        depth_ += static_cast<int>(mark == '[' || mark == '{') - static_cast<int>(closes);
        if ((closes && depth_ == 0) || (mark == ',' && depth_ == 1)) visit(at);
      }
    }
  }

  bool at_top_level() const { return depth_ <= 0 && in_string_ == 0; }

  void restart() {
    depth_ = 0;
    in_string_ = 0;
    next_is_escaped_ = 0;
  }

 private:
  uint64_t find_escaped(uint64_t backslashes, size_t length) {
    uint64_t escaped = next_is_escaped_;
    next_is_escaped_ = 0;
    for (backslashes &= ~escaped; backslashes != 0; backslashes &= ~escaped) {
      const unsigned next = take_mark(backslashes) + 1;
      if (next == length) {
        next_is_escaped_ = 1;
      } else {
        escaped |= uint64_t{1} << next;
      }
    }
    return escaped;
  }

  std::vector<uint64_t> quotes_, backslashes_, brackets_, commas_;
  int64_t depth_ = 0;
  uint64_t in_string_ = 0;  // all ones or none
  uint64_t next_is_escaped_ = 0;
};

}  // namespace weir::formats
