#pragma once

#include <span>

#include "state/background_writer.hpp"
#include "tools/load/findings.hpp"

namespace weir::tools::load {

/// Keeps one generator's figures over time in the state store, for the console. It takes a sample every
/// second at first, and ever less often, so that a day's test leaves about 3,000.
class Timeline {
 public:
  Timeline(state::Store& store, std::string run, size_t generator, std::span<const Point> points);

  /// Call it before each round. Time goes on across rounds, and the tallies start again.
  void begin_round();
  /// `elapsed` is from the start of the round.
  void update(const Tallies& tallies, Duration elapsed);

 private:
  const std::string run_;
  const size_t generator_;
  const std::span<const Point> points_;
  int64_t second_ = 0;        // of the last sample
  int64_t round_second_ = 0;  // at which this round began
  Tallies sampled_;
  Duration sampled_at_{};
  state::BackgroundWriter writer_;
};

}  // namespace weir::tools::load
