#include "formats/delimited/splitter.hpp"

#include <array>

#include "formats/byte_scan.hpp"

namespace weir::formats {

Splitter::Splitter(std::string_view text, const Dialect& dialect) : text_(text), dialect_(dialect) {
  const std::array special = {dialect.delimiter, '\n', dialect.quotes ? '"' : '\n'};
  mark_bytes(text, {special.data(), special.size()}, marks_);
  left_ = marks_.empty() ? 0 : marks_[0];
}

// The end of the text once there are no more.
inline size_t Splitter::next_mark() {
  while (left_ == 0) {
    if (word_ + 1 >= marks_.size()) return text_.size();
    left_ = marks_[++word_];
  }
  return (word_ * 64) + take_mark(left_);
}

void Splitter::skip_quoted(Line& line) {
  for (size_t at = next_mark(); at < text_.size(); at = next_mark()) {
    if (text_[at] == '\n') ++line.line_ends;
    if (text_[at] != '"') continue;
    std::string_view after = text_.substr(at + 1);
    if (after.starts_with('"')) {
      next_mark();
      continue;
    }
    while (after.starts_with(' ') || after.starts_with('\r')) after.remove_prefix(1);
    if (!after.empty() && after[0] != dialect_.delimiter && after[0] != '\n')
      line.problem =
          "text follows a closing quote; within quotes write a quote twice, or set `quotes: false`";
    return;
  }
  line.problem = "a quote is never closed";
}

Splitter::Line Splitter::next(std::vector<uint32_t>& bounds) {
  Line line;
  const size_t first = bounds.size();
  bounds.push_back(start_);
  size_t at = next_mark();
  for (; at < text_.size() && text_[at] != '\n'; at = next_mark()) {
    if (text_[at] == dialect_.delimiter) [[likely]] {
      bounds.push_back(at + 1);
    } else if (dialect_.opens_cell(text_, at)) {
      skip_quoted(line);
    }
  }
  size_t end = at;
  while (end > start_ && text_[end - 1] == '\r') --end;
  line.cells = bounds.size() - first;
  bounds.push_back(end + 1);
  line.bytes = {text_.data() + start_, end - start_};
  start_ = at + 1;
  return line;
}

size_t RowCutter::operator()(std::string_view text, size_t seen) {
  if (seen == 0) {
    quoted_ = false;
    after_quotes_ = SIZE_MAX;
  }
  const std::string_view fresh = text.substr(seen);
  if (!dialect_.quotes || (!quoted_ && !fresh.contains('"'))) {
    const size_t last = fresh.rfind('\n');
    return last == std::string_view::npos ? 0 : seen + last + 1;
  }
  size_t whole = 0;
  mark_bytes(fresh, "\"\n", marks_);
  for (size_t word = 0; word < marks_.size(); ++word) {
    for (uint64_t marks = marks_[word]; marks != 0;) {
      const size_t at = seen + (word * 64) + take_mark(marks);
      if (text[at] == '\n') {
        if (!quoted_) whole = at + 1;
      } else if (quoted_) {
        quoted_ = false;
        after_quotes_ = at + 1;
      } else {
        quoted_ = at == after_quotes_ || dialect_.opens_cell(text, at);
      }
    }
  }
  return whole;
}

}  // namespace weir::formats
