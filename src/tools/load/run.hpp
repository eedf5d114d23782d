#pragma once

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
  std::string_view role;  ///< "seed", "send", "read" or "watch".
  std::string production;
  std::string twin;
};

/// Touches nothing. Fails if an endpoint has no twin, or one that is a production address.
Result<std::vector<TwinAddress>> twin_addresses(const Plan& plan, const std::string& run);

}  // namespace weir::tools::load
