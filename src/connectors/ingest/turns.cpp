#include "connectors/ingest/turns.hpp"

#include <algorithm>
#include <ranges>

namespace weir::connectors {
namespace {

// Size alone does not tell: a file can unpack to a thousand times as much, and a download can stall.
bool holds_up(const Turns::Busy& busy, uint64_t bytes, Instant now) {
  constexpr uint64_t slack_bytes = uint64_t{8} << 20;
  constexpr double slow_bytes_a_second = 2e6;
  return busy.bytes / 4 <= bytes + (slack_bytes / 4) &&
         to_seconds(now - busy.since) < 1 + (static_cast<double>(bytes) / slow_bytes_a_second);
}

}  // namespace

void Turns::add(IncomingFile file) {
  by_size_.emplace(file.object.size, ++added_);
  by_age_.emplace(added_, std::move(file));
}

bool Turns::has_room_for(uint64_t bytes, Instant now) const {
  const auto in_the_way =
      std::ranges::count_if(busy_, [&](const Busy& busy) { return holds_up(busy, bytes, now); });
  return busy_.size() < most_busy() && std::cmp_less(in_the_way, at_once_);
}

std::optional<IncomingFile> Turns::take(Instant now) {
  if (by_age_.empty()) return std::nullopt;
  for (const auto entry : {by_age_.begin(), by_age_.find(by_size_.begin()->second)}) {
    if (!has_room_for(entry->second.object.size, now)) continue;
    by_size_.erase({entry->second.object.size, entry->first});
    return std::move(by_age_.extract(entry).mapped());
  }
  return std::nullopt;
}

std::vector<IncomingFile> Turns::take_all() {
  by_size_.clear();
  return std::exchange(by_age_, {}) | std::views::values | std::views::as_rvalue |
         std::ranges::to<std::vector>();
}

}  // namespace weir::connectors
