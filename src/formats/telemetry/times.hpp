#pragma once

#include <cstdint>
#include <optional>

#include "record/value.hpp"

namespace weir::formats::telemetry {

/// Epoch microseconds from epoch seconds, milliseconds, microseconds or nanoseconds. The size of the number
/// tells which, for any time from 1973 to 5138.
inline int64_t scale_to_microseconds(int64_t epoch) {
  if (epoch < 100'000'000'000) return epoch * 1'000'000;
  if (epoch < 100'000'000'000'000) return epoch * 1000;
  return epoch < 100'000'000'000'000'000 ? epoch : epoch / 1000;
}

/// Epoch microseconds from such a number, also in a string, or from ISO 8601. A time before 1970 is
/// what some libraries write for one that is unknown, and becomes 0.
std::optional<int64_t> microseconds_of(Value time, Arena& arena);

}  // namespace weir::formats::telemetry
