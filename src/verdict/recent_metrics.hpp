#pragma once

#include <map>
#include <string>

#include "metrics/registry.hpp"
#include "state/store.hpp"

namespace weir::verdict {

/// The metrics of each live process that shares a store, by the process's id.
using ProcessMetrics = std::map<std::string, metrics::Snapshot>;

/// Only the samples that have all of `labels`, and only the processes that have any.
Result<ProcessMetrics> read_metrics(state::Store& store, const metrics::Labels& labels);

/// Leaves only the samples that have come since `earlier`.
void take_away(metrics::Distribution& distribution, const metrics::Distribution& earlier);

/// What happened between two readings, over all processes: counters and histograms hold what they have
/// gained, and gauges their latest values.
metrics::Snapshot metrics_between(const ProcessMetrics& earlier, const ProcessMetrics& later);

struct Outcomes {
  uint64_t received = 0;
  uint64_t errors = 0;  ///< Failed calls and rejected records.
};

Outcomes outcomes_in(const metrics::Snapshot& snapshot);

}  // namespace weir::verdict
