#include "tools/load/schedule.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace weir::tools::load {

void Stage::declare(config::Options& options) {
  options.add("rate", rate,
              "Events a second, or bytes a second such as `5MB`. With `ramp_to`, at the start.");
  options.add("ramp_to", ramp_to, "The rate at the end, reached evenly from that of the stage before.");
  options.add("for", length, "How long the stage lasts.").required();
}

Schedule::Schedule(std::span<const Stage> stages, double bytes_each) {
  double rate = 0;
  double events = 0;
  for (const Stage& stage : stages) {
    const double start_rate = stage.rate ? stage.rate->events(bytes_each) : rate;
    rate = stage.ramp_to ? stage.ramp_to->events(bytes_each) : start_rate;
    segments_.push_back({to_seconds(length_), to_seconds(stage.length), start_rate, rate, events});
    events += (start_rate + rate) / 2 * to_seconds(stage.length);
    length_ += stage.length;
  }
  count_ = std::llround(std::min(events, 1e18));
}

Schedule Schedule::constant(double rate, Duration length) {
  return {std::array{Stage{.rate = Rate{rate}, .length = length}}, 1};
}

Schedule Schedule::at_once(uint64_t count) {
  Schedule schedule;
  schedule.count_ = count;
  return schedule;
}

double Schedule::first_rate() const {
  for (const Segment& segment : segments_) {
    if (segment.start_rate > 0) return segment.start_rate;
    if (segment.end_rate > 0) return segment.end_rate;
  }
  return 0;
}

Duration Schedule::time_of(uint64_t index) const {
  const auto event = static_cast<double>(index);
  const auto after = std::ranges::upper_bound(segments_, event, {}, &Segment::events_before);
  if (after == segments_.begin()) return Duration::zero();
  const Segment& segment = *std::prev(after);
  // This form of the quadratic's root also holds for a constant rate.
  const double within = event - segment.events_before;
  const double rate_then = std::sqrt(
      std::max(0.0, (segment.start_rate * segment.start_rate) + (2 * segment.acceleration() * within)));
  const double seconds = within == 0 ? 0 : 2 * within / (segment.start_rate + rate_then);
  return Duration(static_cast<int64_t>((segment.start_seconds + std::min(seconds, segment.seconds)) * 1e9));
}

uint64_t Schedule::due_by(Duration elapsed) const {
  if (elapsed >= length_) return count_;
  if (elapsed <= Duration::zero()) return 0;
  const double seconds = to_seconds(elapsed);
  const Segment& segment =
      *std::prev(std::ranges::upper_bound(segments_, seconds, {}, &Segment::start_seconds));
  const double events = std::ceil(segment.events_after(seconds - segment.start_seconds));
  return static_cast<uint64_t>(std::min(events, static_cast<double>(count_)));
}

}  // namespace weir::tools::load

weir::Status weir::config::OptionType<weir::tools::load::Rate>::parse(const Node& node, Scope& /*scope*/,
                                                                      tools::load::Rate& target) {
  constexpr double highest = 1e12;
  std::string_view text = trim(node.text);
  if (text.ends_with("/s")) text.remove_suffix(2);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), target.amount);
  target.in_bytes = end != text.end();
  const Result<ByteSize> size = parse_size(text);
  if (target.in_bytes) target.amount = size && text.ends_with('B') ? static_cast<double>(size->bytes) : -1;
  if (error == std::errc{} && target.amount >= 0 && target.amount <= highest) return {};
  return node.error("expected events a second, such as 2000, or bytes a second, such as 5MB");
}
