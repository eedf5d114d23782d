#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace weir {

struct ByteSize {
  size_t bytes = 0;
};

/// "250ms", "1.5s", "1h30m", "7d". A bare number other than 0 is refused, since its unit is a guess.
Result<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);

/// "512", "64KB" (powers of 1000), "16MiB" (powers of 1024).
Result<ByteSize> parse_size(std::string_view text);
std::string format_size(size_t bytes);

}  // namespace weir
