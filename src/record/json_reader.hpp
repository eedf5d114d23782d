#pragma once

#include <string_view>

#include "base/buffer.hpp"
#include "base/error.hpp"
#include "record/value.hpp"

namespace weir {

struct JsonWorkspace;

/// Parses and fully validates many JSON records that lie in one buffer, with one index for them all. A
/// malformed record costs only itself. The values point into the buffer and the arena.
///
/// It borrows its thread's working memory, so a thread may have only one at a time; `parse_json` is free of
/// that limit.
class JsonReader {
 public:
  /// `text` must have been terminated (`Buffer::terminate`), and have a line end after each record.
  JsonReader(const Buffer& text, Arena& arena) : JsonReader(text.view(), arena) {}
  /// A reader of a copy of `text` in `arena`, so that the values need nothing else.
  static JsonReader of_copy(std::string_view text, Arena& arena);

  std::string_view text() const { return text_; }

  /// Parses one record, a part of the text that holds exactly one value. Records are read in order, and
  /// any may be skipped.
  Result<Value> read(std::string_view record);

 private:
  JsonReader(std::string_view text, Arena& arena);

  std::string_view text_;
  Arena& arena_;
  const uint32_t* token_ = nullptr;  // null if the text as a whole could not be indexed
  JsonWorkspace& workspace_;
};

/// Parses one document, from a copy of `text` in `arena`. Strings in it count as stable, so for a scratch
/// arena use `parse_scratch_json`.
Result<Value> parse_json(std::string_view text, Arena& arena);

/// The same, but with values that `Keeper` will copy out of the arena.
Result<Value> parse_scratch_json(std::string_view text, Arena& scratch);

}  // namespace weir
