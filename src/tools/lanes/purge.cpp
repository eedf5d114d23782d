#include "tools/lanes/purge.hpp"

#include <set>

#include "base/log.hpp"
#include "connectors/twins/naming.hpp"
#include "pipeline/twins.hpp"
#include "state/twins.hpp"

namespace weir::tools::lanes {
namespace {

using Twins = std::map<std::string, std::unique_ptr<config::Twin>>;

// A recorded file may be on another machine. Its twins are reported if no other file has them.
Result<Endpoints> read_files(const Files& files, const std::vector<state::TwinUse>& uses) {
  Endpoints endpoints;
  for (const std::string& file : files.named) endpoints.append_range(WEIR_TRY(files.read(file)));
  for (std::set<std::string> read; const state::TwinUse& use : uses) {
    if (!read.insert(use.file).second) continue;
    if (const auto found = files.read(use.file)) {
      endpoints.append_range(*found);
    } else if (files.named.empty()) {
      log::warning("{}", found.error().message);
    }
  }
  return endpoints;
}

// By address, and only those that a run could have used. Asked first, because a purge can disown a place.
Result<Twins> twins_of(state::Store& store, const Endpoints& endpoints, const std::string& run) {
  pipeline::Endpoints production;
  for (const auto& endpoint : endpoints) production.push_back(endpoint.get());
  Twins twins;
  for (const config::EndpointSpec* endpoint : production) {
    for (auto& twin : endpoint->twins(Lane::test(run))) {
      if (!pipeline::check_twin(*endpoint, *twin, production)) continue;
      const std::string address = twin->address();
      if (WEIR_TRY(pipeline::may_use(store, *endpoint, *twin))) twins.emplace(address, std::move(twin));
    }
  }
  return twins;
}

// What fails is tried again in the next round. Each trouble is told once.
void purge_expired(state::Store& store, const Files& files, std::set<std::string>& told,
                   const std::stop_token& stop) {
  const auto runs = state::unpurged_runs(store, connectors::twin_lifetime);  // the lease logs an outage
  for (const std::string& run : runs.value_or(std::vector<std::string>())) {
    const Result<RunPurge> purge = purge_run(store, run, files, stop);
    if (stop.stop_requested()) return;
    std::string trouble = purge ? "" : purge.error().message;
    for (const auto& [address, result] : purge.value_or(RunPurge()).twins) {
      if (!result) trouble = fmt::format("{}: {}", address, result.error().message);
    }
    if (trouble.empty()) {
      log::info("removed the expired data of test run {}", run);
    } else if (told.insert(run).second) {
      log::warning(
          "the data of test run {0} has expired, but is not all removed: {1}; see `weir lane purge {0}`", run,
          trouble);
    }
  }
}

}  // namespace

Result<RunPurge> purge_run(state::Store& store, const std::string& run, const Files& files,
                           const std::stop_token& cancel) {
  const std::vector<state::TwinUse> uses = WEIR_TRY(state::twin_uses(store, run));
  const Endpoints endpoints = WEIR_TRY(read_files(files, uses));
  RunPurge purge;
  for (const auto& [address, twin] : WEIR_TRY(twins_of(store, endpoints, run)))
    purge.twins.emplace(address, pipeline::purge_twin(store, *twin, run, cancel));
  for (const state::TwinUse& use : uses)
    purge.twins.emplace(use.address,
                        fatal("no file has this twin any more; name a copy of {} as it was", use.file));
  purge.dead_letters = WEIR_TRY(state::remove_run_data(store, run));
  return purge;
}

std::jthread purge_expired_runs(state::Store& store, Files files) {
  return std::jthread([&store, files = std::move(files)](const std::stop_token& stop) {
    std::set<std::string> told;
    do {
      try {
        purge_expired(store, files, told, stop);
      } catch (const std::exception& error) {  // it must never take production down
        log::warning("cannot remove expired test data: {}", error.what());
      }
    } while (sleep_for(std::chrono::minutes(15), stop));
  });
}

}  // namespace weir::tools::lanes
