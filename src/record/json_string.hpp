#pragma once

#include <string_view>

#include "base/arena.hpp"
#include "base/buffer.hpp"

// The inside of a JSON string, without its quotes.

namespace weir {

/// The length of the escape whose backslash is at `at`, or 0 if it is not a valid one. The string's closing
/// quote must follow somewhere.
size_t json_escape_length(const char* at);

/// Every escape must be valid. Half a surrogate pair becomes U+FFFD, as in jq.
std::string_view unescape_json(std::string_view escaped, Arena& arena);

void escape_json(std::string_view utf8, Buffer& out);

/// Writes one to four bytes and returns their end.
char* write_utf8(char* to, char32_t code_point);

}  // namespace weir
