#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// ASCII letters only, as protocols and option names mean it.
std::string to_lower(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);

/// Without spaces, tabs and line ends on either side.
std::string_view trim(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);

bool is_utf8(std::string_view bytes);

/// `text` with control characters escaped, so that it stays on one line and cannot drive a terminal.
std::string printable(std::string_view text);

/// At most `limit` bytes of `text`, cut between characters, and "..." if any are left out.
std::string abbreviate(std::string_view text, size_t limit);

/// `; did you mean "format"?` if one of `known` is close to `word`, or else nothing.
std::string suggestion(std::string_view word, std::span<const std::string> known);

/// "1 record", "12,345 records".
std::string counted(uint64_t count, std::string_view noun);

}  // namespace weir
