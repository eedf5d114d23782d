#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "base/text.hpp"

namespace weir {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr std::array duration_units{Unit{"d", 86400e9}, Unit{"h", 3600e9}, Unit{"m", 60e9}, Unit{"s", 1e9},
                                    Unit{"ms", 1e6},    Unit{"us", 1e3},   Unit{"ns", 1}};
constexpr std::array size_units{Unit{"GiB", 1 << 30}, Unit{"MiB", 1 << 20}, Unit{"KiB", 1 << 10},
                                Unit{"B", 1},         Unit{"GB", 1e9},      Unit{"MB", 1e6},
                                Unit{"KB", 1e3},      Unit{"", 1}};

// Adds up pairs of a number and a unit.
std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units) {
  constexpr double largest = 4e18;  // far enough below 2^63 to be added to a clock's reading
  double total = 0;
  do {
    text = trim(text);
    double number = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    if (error != std::errc{} || !(number >= 0)) return std::nullopt;
    text.remove_prefix(end - text.data());
    const std::string_view name = text.substr(0, text.find_first_of("0123456789"));
    const auto unit =
        std::ranges::find_if(units, [&](const Unit& u) { return equals_ignoring_case(u.name, trim(name)); });
    if (unit == units.end() || (unit->name.empty() && (total > 0 || text != name))) return std::nullopt;
    total += number * unit->factor;
    text.remove_prefix(name.size());
  } while (!text.empty());
  return total <= largest ? std::optional(std::round(total)) : std::nullopt;
}

std::string format_quantity(double amount, std::span<const Unit> units, std::string_view space) {
  const auto unit =
      std::ranges::find_if(units, [&](const Unit& u) { return amount >= u.factor || u.factor == 1; });
  return fmt::format("{:g}{}{}", std::round(amount / unit->factor * 10) / 10, space, unit->name);
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  if (text == "0") return Duration::zero();
  if (const auto nanoseconds = parse_quantity(text, duration_units)) {
    return Duration(static_cast<int64_t>(*nanoseconds));
  }
  return config_error(R"("{}" is not a duration; write it with a unit, such as 250ms, 30s, 5m or 2h)", text);
}

std::string format_duration(Duration duration) {
  return duration == Duration::zero()
             ? "0s"
             : format_quantity(static_cast<double>(duration.count()), duration_units, "");
}

Result<ByteSize> parse_size(std::string_view text) {
  if (const auto bytes = parse_quantity(text, size_units)) return ByteSize{static_cast<size_t>(*bytes)};
  return config_error(R"("{}" is not a size; write it like 512KB, 16MiB or 1GB)", text);
}

std::string format_size(size_t bytes) { return format_quantity(static_cast<double>(bytes), size_units, " "); }

}  // namespace weir
