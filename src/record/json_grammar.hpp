#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "record/value.hpp"

namespace weir {

/// One pass over a structural index that checks all that the index does not (the grammar, numbers,
/// literals and escapes) and lays out values that point into the text.
///
/// Each depth of nesting writes to a run of slots of its own, so a container's children end up side by
/// side without being moved.
class JsonGrammar {
 public:
  /// Until the next call, values are parsed from `text` into `arena`. The byte after `text` must be a space,
  /// a line end or zero, and `Buffer::padding` bytes after it must be readable.
  void begin(std::string_view text, Arena& arena);

  /// Parses the value that starts at `token`. Returns the token after it, or null if it is malformed.
  /// Values must be parsed in the order of the text.
  const uint32_t* parse(const uint32_t* token, Value& out);

  /// After a failure: what was wrong, and at which offset in the text.
  std::string_view problem() const { return problem_; }
  size_t problem_offset() const { return problem_offset_; }

 private:
  class Pass;

  // The run of slots for one depth, and the container that is open there.
  struct Level {
    Value* next = nullptr;
    Value* end = nullptr;
    Value* source = nullptr;  // the slot before its first child
    uint32_t begin = 0;       // the offset of its bracket
    char outer_closer = 0;    // the bracket that ends the container around it, if there is one
  };

  bool check_escapes(size_t end);
  void find_backslash(size_t from);
  Value* move_to_new_run(Level& level, const Value* slot);
  bool fail(size_t offset, std::string_view problem);

  const char* text_ = nullptr;
  size_t size_ = 0;
  size_t next_backslash_ = 0;
  Arena* arena_ = nullptr;
  std::vector<Level> levels_;
  size_t levels_used_ = 0;
  std::string_view problem_;
  size_t problem_offset_ = 0;
};

}  // namespace weir
