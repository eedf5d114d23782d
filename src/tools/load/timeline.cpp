#include "tools/load/timeline.hpp"

#include <bit>

#include "state/load_samples.hpp"
#include "verdict/recent_metrics.hpp"

namespace weir::tools::load {
namespace {

verdict::Figures figures_between(const Point& point, const Tally& before, const Tally& now,
                                 Duration interval) {
  const bool watches = point.role == Point::Role::watch;
  const auto count_of = [&](const Tally& tally) { return watches ? tally.received : tally.sent; };
  metrics::Distribution recent = now.latency;
  verdict::take_away(recent, before.latency);
  verdict::Figures figures;
  figures.add("name", point.title()).add("count", count_of(now)).add("errors", now.errors);
  figures.add("expected", watches ? now.expected : now.sent + now.errors);
  figures.add("rate", static_cast<double>(count_of(now) - count_of(before)) / to_seconds(interval));
  return figures.add("latency_ms", verdict::latency_figures(recent));
}

}  // namespace

Timeline::Timeline(state::Store& store, std::string run, size_t generator, std::span<const Point> points)
    : run_(std::move(run)),
      generator_(generator),
      points_(points),
      writer_(store, "of this test's figures") {}

void Timeline::begin_round() {
  round_second_ = second_;
  sampled_ = Tallies(points_.size());
  sampled_at_ = {};
}

void Timeline::update(const Tallies& tallies, Duration elapsed) {
  constexpr int64_t samples_a_doubling = 300;
  int64_t second = round_second_ + (to_milliseconds(elapsed) / 1000);
  if (second <= second_) return;
  // All generators then sample at the same seconds.
  second -= second % std::bit_floor(std::max<uint64_t>(second / samples_a_doubling, 1));
  if (second <= second_) return;

  std::vector<verdict::Figures> points;
  points.reserve(points_.size());
  for (size_t i = 0; i < points_.size(); ++i)
    points.push_back(figures_between(points_[i], sampled_[i], tallies[i], elapsed - sampled_at_));
  std::string document =
      verdict::Figures().add("second", second).add("generator", generator_).add("points", points).json();
  writer_.add([this, second, document = std::move(document)](sql::Connection& connection) {
    return state::add_load_sample(connection, run_, second, generator_, document);
  });
  second_ = second;
  sampled_ = tallies;
  sampled_at_ = elapsed;
}

}  // namespace weir::tools::load
