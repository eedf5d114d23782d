#pragma once

#include <memory>
#include <optional>

#include "tools/rollout/plan.hpp"

namespace weir::tools::rollout {

/// What one variant did over some time.
struct Showing {
  uint64_t records = 0;
  uint64_t errors = 0;
  std::optional<Duration> p99;
  std::optional<double> cpu_seconds;

  double error_share() const;
  std::optional<double> cpu_seconds_per_record() const;
};

/// Measures one variant.
class Meter {
 public:
  /// `side` and `store` must outlive it.
  static std::unique_ptr<Meter> of(const Side& side, const std::string& flag, state::Store& store);

  virtual ~Meter() = default;

  /// What has happened since the first reading, or since the last one before `restart`. It may block for a
  /// few seconds.
  virtual Result<Showing> read(const std::stop_token& cancel) = 0;
  virtual void restart() = 0;
};

}  // namespace weir::tools::rollout
