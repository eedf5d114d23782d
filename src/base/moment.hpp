#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weir {

/// An ISO 8601 time, or how long ago, such as `15m`, in epoch milliseconds.
std::optional<int64_t> parse_moment(std::string_view text);

}  // namespace weir
