#include "pipeline/twins.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "connectors/twins/naming.hpp"
#include "state/twins.hpp"

namespace weir::pipeline {
namespace {

Status make_place(state::Store& store, const config::EndpointSpec& endpoint, config::Twin& twin,
                  const std::stop_token& cancel) {
  const std::string place = twin.place();
  const bool exists = WEIR_TRY(twin.exists(cancel).transform_error([&](const Error& error) {
    return error.message.contains(place) ? error : within(place, error).error();
  }));
  if (!endpoint.named_twin.empty()) {
    if (exists) return {};
    return fatal(
        "{} does not exist, and weir does not create a twin that `twin:` names; see `weir lane plan`", place);
  }
  if (exists) {
    if (WEIR_TRY(state::owns_twin(store, place))) return {};
    return fatal(
        "{} exists, but {} does not say that weir created it, so it may hold real data; if it is for tests, "
        "name it with `twin:`",
        place, store.name());
  }
  // Claimed first, so that another process which finds it there also finds that it is weir's.
  WEIR_TRY(state::set_twin_owned(store, place, true));
  Status created = twin.create(cancel);
  // While another process is creating it, a store can say both that it exists and that it does not.
  for (int tries = 1; !created && tries < 5 && sleep_for(std::chrono::milliseconds(400), cancel); ++tries)
    created = twin.create(cancel);
  if (created) return {};
  if (!twin.exists(cancel).value_or(false)) WEIR_TRY(state::set_twin_owned(store, place, false));
  return fatal(
      "{} is missing and could not be created: {}; `weir lane plan` prints what an administrator must create",
      place, created.error().message);
}

// A failure is left for the next run, or for `weir lane purge`.
void sweep(state::Store& store, const config::EndpointSpec& endpoint, const std::string& place,
           const std::stop_token& cancel) {
  const auto old_runs = state::runs_in_twin(store, place, connectors::twin_lifetime);
  for (const std::string& run : old_runs.value_or(std::vector<std::string>())) {
    for (const auto& twin : endpoint.twins(Lane::test(run))) {
      if (twin->place() != place) continue;
      if (const auto purged = purge_twin(store, *twin, run, cancel); !purged)
        log::warning("cannot sweep run {} out of {}: {}", run, place, purged.error().message);
    }
  }
}

// A source that reads the whole folder around a twin that weir has marked skips that twin.
bool skips(const config::EndpointSpec& real, const config::EndpointSpec& endpoint, const std::string& place) {
  if (!endpoint.named_twin.empty() || !place.ends_with('/')) return false;
  return dynamic_cast<const config::SourceSpec*>(&real) != nullptr &&
         real.is_at(place.substr(0, place.rfind('/', place.size() - 2) + 1));
}

}  // namespace

Result<bool> may_use(state::Store& store, const config::EndpointSpec& endpoint, const config::Twin& twin) {
  if (twin.place().empty() || !endpoint.named_twin.empty()) return true;
  return state::owns_twin(store, twin.place());
}

Result<config::Twin::Purged> purge_twin(state::Store& store, config::Twin& twin, const std::string& run,
                                        const std::stop_token& cancel) {
  const std::string place = twin.place();
  const auto is_this_run = [&](const std::string& user) { return user == run; };
  const bool own = !place.empty() && WEIR_TRY(state::owns_twin(store, place)) &&
                   std::ranges::all_of(WEIR_TRY(state::runs_in_twin(store, place)), is_this_run);
  config::Twin::Purged purged = WEIR_TRY(twin.purge(own, cancel));
  // Whatever takes the name next is not weir's.
  if (own && !WEIR_TRY(twin.exists(cancel))) WEIR_TRY(state::set_twin_owned(store, place, false));
  WEIR_TRY(state::remove_twin_use(store, run, twin.address()));
  return purged;
}

Status check_twin(const config::EndpointSpec& endpoint, const config::Twin& twin,
                  const Endpoints& production) {
  if (twin.shares_production_address()) return {};
  for (const config::EndpointSpec* real : production) {
    if (skips(*real, endpoint, twin.place())) continue;
    for (const std::string& address : {twin.address(), twin.place()}) {
      if (address.empty() || !real->is_at(address)) continue;
      return fatal("the twin of {} would be {}, which is a production address", endpoint.url.shown, address);
    }
  }
  return {};
}

Status prepare_twins(state::Store& store, const Endpoints& endpoints, const Lane& lane,
                     const std::filesystem::path& file, const Endpoints& production,
                     const std::stop_token& cancel) {
  std::vector<std::pair<const config::EndpointSpec*, std::unique_ptr<config::Twin>>> twins;
  for (const config::EndpointSpec* endpoint : endpoints) {
    for (auto& twin : endpoint->twins(lane)) {
      WEIR_TRY(check_twin(*endpoint, *twin, production));
      twins.emplace_back(endpoint, std::move(twin));
    }
  }
  for (const auto& [endpoint, twin] : twins) {
    const std::string place = twin->place();
    if (!place.empty()) WEIR_TRY(make_place(store, *endpoint, *twin, cancel));
    WEIR_TRY(state::add_twin_use(store, {lane.run(), twin->address(), place, file},
                                 !place.empty() && twin->exclusive()));
    if (!place.empty()) sweep(store, *endpoint, place, cancel);
  }
  return {};
}

}  // namespace weir::pipeline
