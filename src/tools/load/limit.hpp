#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/load/components.hpp"
#include "tools/load/tally.hpp"

namespace weir::tools::load {

/// One pass of the load, by all generators together.
struct Round {
  double rate = 0;  ///< In a search for the limit: events a second, over all sends.
  Tallies tallies;
  std::vector<verdict::Check> checks;
  std::vector<Component> components;
  Status finished;

  bool held() const { return finished && verdict::verdict_of(checks) == verdict::Verdict::pass; }
};

/// Searches for the highest rate that holds the thresholds: it doubles the rate until one gives way, or
/// halves it until they hold, and then narrows the gap to a tenth.
class LimitFinder {
 public:
  LimitFinder(double first_rate, std::optional<double> up_to);

  /// Nothing once the search is over.
  std::optional<double> next_rate() const;
  void add(Round round);

  /// The round that stands for the search: the fastest that held, or else the last.
  const Round& outcome() const;
  void describe(verdict::Report& report) const;

 private:
  const double first_rate_;
  const double up_to_;
  std::vector<Round> rounds_;
  std::optional<size_t> held_;      // the fastest
  std::optional<size_t> gave_way_;  // the slowest
};

}  // namespace weir::tools::load
