#pragma once

#include <string>
#include <vector>

#include "state/store.hpp"

// Which twins weir created, and which of them each run has used. No credentials are kept: a purge reads them
// from the file that names the endpoint.

namespace weir::state {

Result<bool> owns_twin(Store& store, const std::string& place);
Status set_twin_owned(Store& store, const std::string& place, bool owned);

struct TwinUse {
  std::string run;
  std::string address;
  std::string place;  ///< Empty if there was nothing to create.
  std::string file;   ///< The pipeline or plan that has the endpoint.
};

/// With `exclusive`, fails if another open run has used the place.
Status add_twin_use(Store& store, const TwinUse& use, bool exclusive);
Result<std::vector<TwinUse>> twin_uses(Store& store, const std::string& run);
Status remove_twin_use(Store& store, const std::string& run, const std::string& address);

/// The runs that have used the place and are not purged. With `ended_ago`, those that ended before that.
Result<std::vector<std::string>> runs_in_twin(Store& store, const std::string& place,
                                              std::optional<Duration> ended_ago = {});

/// The runs that ended before `ended_ago`, and have used any twin that is not purged.
Result<std::vector<std::string>> unpurged_runs(Store& store, Duration ended_ago);

/// Removes the dead letters and positions of a run. Returns how many letters there were.
Result<int64_t> remove_run_data(Store& store, const std::string& run);

}  // namespace weir::state
