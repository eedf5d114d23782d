#pragma once

#include <functional>
#include <map>
#include <thread>

#include "config/component.hpp"
#include "state/store.hpp"

namespace weir::tools::lanes {

using Endpoints = std::vector<std::shared_ptr<const config::EndpointSpec>>;

/// Where a run's twins are found. The store keeps no credentials, so they come from files.
struct Files {
  std::vector<std::string> named;  ///< Beside those that the run recorded.
  std::function<Result<Endpoints>(const std::string& file)> read;
};

struct RunPurge {
  std::map<std::string, Result<config::Twin::Purged>> twins;  ///< By address.
  int64_t dead_letters = 0;
};

/// Removes the data of a run that has ended.
Result<RunPurge> purge_run(state::Store& store, const std::string& run, const Files& files,
                           const std::stop_token& cancel);

/// Purges each run once its data has expired, for as long as the thread lives. `store` must outlive it.
std::jthread purge_expired_runs(state::Store& store, Files files);

}  // namespace weir::tools::lanes
