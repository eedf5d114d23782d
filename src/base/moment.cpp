#include "base/moment.hpp"

#include "base/time_text.hpp"
#include "base/units.hpp"

namespace weir {

std::optional<int64_t> parse_moment(std::string_view text) {
  if (const auto time = parse_time(text)) return time->epoch_ms();
  if (const auto ago = parse_duration(text)) return Clock::system().epoch_ms() - to_milliseconds(*ago);
  return std::nullopt;
}

}  // namespace weir
