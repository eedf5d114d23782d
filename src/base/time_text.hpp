#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// A moment since 1970 in UTC, in two parts because nanoseconds alone reach only the year 2262.
struct Timestamp {
  int64_t seconds = 0;
  int64_t nanoseconds = 0;  ///< From 0 to 999,999,999, also before 1970.

  /// From a count of units, of which `per_second` (1, 1,000, ...) make a second.
  static Timestamp from_units(int64_t count, int64_t per_second);
  int64_t epoch_ms() const { return (seconds * 1'000) + (nanoseconds / 1'000'000); }
  int64_t epoch_us() const { return (seconds * 1'000'000) + (nanoseconds / 1'000); }
  auto operator<=>(const Timestamp&) const = default;
};

/// Reads ISO 8601 and RFC 3339: `2026-01-31`, or that followed by `T` or a space, `12:30`, and optionally
/// seconds, a fraction, and `Z`, `+01`, `+0100` or `+01:00`. Without a zone it is UTC.
std::optional<Timestamp> parse_time(std::string_view text);

/// `2026-01-31T12:30:00Z`, with 3, 6 or 9 digits of fraction if the time has one.
std::string format_time(Timestamp time);

inline constexpr size_t longest_time_text = 32;
/// The same, written to `to`. Returns its end.
char* write_time(char* to, Timestamp time);

}  // namespace weir
