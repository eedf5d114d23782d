#pragma once

#include <string_view>

namespace weir {

/// The offset of the first invalid escape in the inside of a JSON string, or else its size. The closing quote
/// and `Buffer::padding` bytes must follow it.
size_t valid_json_escapes(std::string_view inside);

}  // namespace weir
