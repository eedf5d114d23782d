#include "record/stamps.hpp"

#include <charconv>
#include <cmath>

namespace weir {

std::optional<double> test_time_ms(const Envelope& envelope) {
  const Header* header = envelope.header(test_time_header);
  if (header == nullptr || !header->value) return std::nullopt;
  double time_ms = 0;
  const auto [end, error] = std::from_chars(header->value->begin(), header->value->end(), time_ms);
  const bool whole = error == std::errc{} && end == header->value->end();
  return whole && std::isfinite(time_ms) ? std::optional(time_ms) : std::nullopt;
}

}  // namespace weir
