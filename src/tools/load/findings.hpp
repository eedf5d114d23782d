#pragma once

#include <string>
#include <vector>

#include "tools/load/plan.hpp"
#include "tools/load/tally.hpp"
#include "verdict/report.hpp"

namespace weir::tools::load {

/// One of a plan's sends, reads or watches, in the order of `Tallies`.
struct Point {
  enum class Role : uint8_t { send, read, watch };

  Role role;
  std::string name;
  verdict::Thresholds thresholds;

  /// "watch summaries.jsonl".
  std::string title() const;
};

std::vector<Point> points_of(const Plan& plan);

/// In the order of the points, which is that of the events' way.
std::vector<verdict::Check> judge(std::span<const Point> points, const Tallies& tallies);

/// Adds `planned`, `sent`, `watch` and the like.
void add_figures(std::span<const Point> points, const Tallies& tallies, verdict::Figures& figures);

/// A few lines for each point.
std::string summarise(std::span<const Point> points, const Tallies& tallies);

}  // namespace weir::tools::load
