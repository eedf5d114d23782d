#pragma once

#include <string>
#include <vector>

#include "metrics/registry.hpp"
#include "state/processes.hpp"
#include "verdict/report.hpp"

namespace weir::tools::load {

/// How the test records fared at one component of a weir pipeline that took part.
struct Component {
  std::string name;           ///< "orders/map".
  metrics::Distribution age;  ///< From their planned time to their leaving it.
  uint64_t dead_lettered = 0;
  double added_seconds = 0;  ///< To their mean age.
};

/// From the metrics of a test lane and the processes' outlines, in the order in which records pass them.
std::vector<Component> components_in(const metrics::Snapshot& metrics,
                                     std::span<const state::Process> processes);

/// The one at which records age most. Empty if there is none.
std::string slowest_of(std::span<const Component> components);

void add_components(std::span<const Component> components, verdict::Report& report);

}  // namespace weir::tools::load
