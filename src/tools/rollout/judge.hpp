#pragma once

#include <vector>

#include "tools/rollout/meter.hpp"
#include "verdict/figures.hpp"
#include "verdict/verdict.hpp"

namespace weir::tools::rollout {

/// Holds the new variant against the old: errors, latency and CPU cost. Too few records are inconclusive, and
/// so are latency and cost until they have `settled`. Errors that chance cannot explain fail at once.
std::vector<verdict::Check> judge(const Plan& plan, const std::string& subject, const Showing& old_one,
                                  const Showing& new_one, bool settled);

verdict::Figures figures_of(const Showing& showing);

}  // namespace weir::tools::rollout
