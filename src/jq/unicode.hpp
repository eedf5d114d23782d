#pragma once

#include <string_view>

#include "jq/run.hpp"

// jq counts and cuts strings in code points. Unless said otherwise, text here is valid UTF-8.

namespace weir::jq {

size_t count_code_points(std::string_view text);

/// The offset in bytes of the code point numbered `index`, or the size of the text.
size_t code_point_offset(std::string_view text, size_t index);

/// Removes the first code point from `text`, which is not empty.
char32_t take_code_point(std::string_view& text);

/// As `text.find(part)`, but in linear time.
size_t find_text(std::string_view text, std::string_view part);

/// A copy of any bytes as a string, with U+FFFD for each sequence that is not UTF-8.
Value repaired_string(Run& run, std::string_view bytes);

/// `part` lies within the text of the string `whole`.
inline Value substring(Value whole, std::string_view part) {
  const Value result = whole.form() == Form::plain_string ? Value::plain_string(part) : Value::string(part);
  return whole.form() <= Form::plain_string && whole.is_stable() ? result.stable() : result;
}

}  // namespace weir::jq
