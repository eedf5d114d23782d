#pragma once

#include <set>

#include <string>

#include "state/run_watcher.hpp"
#include "tools/load/plan.hpp"
#include "tools/load/rig.hpp"
#include "verdict/report.hpp"

namespace weir::tools::load {

struct Settings {
  std::string run;  ///< Empty for a new name.
  size_t generators = 1;
  bool find_limit = false;
};

/// Runs a plan from opening its run to keeping its report. `process` is this process's id in the store. Once
/// the run is open there is a report, whatever happens.
Result<verdict::Report> run_load_test(const Plan& plan, const Settings& settings,
                                      const pipeline::Services& services, const std::string& process,
                                      Halt& halt);

/// One of the twins that a plan uses.
struct TwinAddress {
  std::string role;  ///< The plan's "seed", "send", "read" or "watch", or a pipeline's "write" or "use".
  std::string production;
  std::string twin;
  std::string pipeline;  ///< Empty for the plan itself.

  auto operator<=>(const TwinAddress&) const = default;
};

/// Touches nothing. Fails if an endpoint has no twin, or one that is a production address.
Result<std::vector<TwinAddress>> twin_addresses(const Plan& plan, const std::string& run);

/// Those of the running pipelines that would take part.
Result<std::set<TwinAddress>> pipelines_twin_addresses(state::Store& store, const std::string& run);

}  // namespace weir::tools::load
