#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

#include "config/options.hpp"
#include "verdict/report.hpp"
#include "verdict/thresholds.hpp"

namespace weir::verdict {

struct SpeedLimits {
  bool judge = true;
  Allowance slowdown{10, true};
  Allowance confidence{99.9, true};
  Duration smallest{};

  void declare(config::Options& options);
  Status check() const;
};

/// One event on one side.
struct Timing {
  double seconds;
  bool failed;
};

/// Compares the speed of an old and a new version that take turns on the same events, for each type of event.
/// Times within one turn share the machine's state, so a turn counts as one observation.
class SpeedComparison {
 public:
  SpeedComparison();
  ~SpeedComparison();

  void add(std::string_view type, Timing old_version, Timing new_version);
  void end_turn();

  /// A slowdown fails. With `required`, so does being unable to rule one out over all events, as
  /// inconclusive.
  void add_to(Report& report, const SpeedLimits& limits, bool required) const;

 private:
  class Series;

  std::unique_ptr<Series> all_;
  std::map<std::string, std::unique_ptr<Series>, std::less<>> types_;
};

}  // namespace weir::verdict
