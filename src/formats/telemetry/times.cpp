#include "formats/telemetry/times.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/time_text.hpp"
#include "formats/telemetry/records.hpp"

namespace weir::formats::telemetry {

std::optional<int64_t> microseconds_of(Value time, Arena& arena) {
  if (time.is(Kind::string) && time.raw().size() > 4 && time.raw().substr(1).contains('-')) {
    const std::optional<Timestamp> parsed = parse_time(trim(time.text(arena)));
    return parsed ? std::optional(std::max<int64_t>(parsed->epoch_us(), 0)) : std::nullopt;
  }
  const Value number = number_of(time, arena);
  const double epoch = number.present() ? number.as_double() : NAN;
  if (std::isnan(epoch) || epoch > 9e18) return std::nullopt;
  if (epoch < 0) return 0;
  if (number.form() == Value::Form::integer) return scale_to_microseconds(number.as_integer());
  const double unit_us = epoch < 1e11 ? 1e6 : epoch < 1e14 ? 1e3 : 0;
  return scale_to_microseconds(static_cast<int64_t>(epoch)) + std::llround(std::fmod(epoch, 1) * unit_us);
}

}  // namespace weir::formats::telemetry
