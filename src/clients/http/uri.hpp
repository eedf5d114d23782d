#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "config/percent_decode.hpp"

namespace weir::http {

/// Escapes all but letters, digits and `-._~`, so that the text has no meaning to a URL.
std::string percent_encode(std::string_view text);

/// Text as one segment of a path. "", "." and ".." are refused, as no escape stops a server resolving them.
Result<std::string> path_segment(std::string_view text);

/// The path and query of a URL as a user typed it, ready to send: what needs an escape gets one.
std::string target_of(std::string_view url);

/// The URL that a `Location` header leads to from `base`, or nothing if either is malformed.
std::optional<std::string> resolve_location(std::string_view base, std::string_view location);

using config::percent_decode;
std::vector<std::pair<std::string, std::string>> decode_query(std::string_view query);

}  // namespace weir::http
