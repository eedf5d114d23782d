#include "pipeline/twins.hpp"

#include "state/twins.hpp"

namespace weir::pipeline {
namespace {

Status make_place(state::Store& store, const config::EndpointSpec& endpoint, config::Twin& twin,
                  const std::stop_token& cancel) {
  const std::string place = twin.place();
  const bool exists = WEIR_TRY(twin.exists(cancel));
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
  const Status created = twin.create(cancel);
  if (created) return {};
  if (!twin.exists(cancel).value_or(false)) WEIR_TRY(state::set_twin_owned(store, place, false));
  return fatal(
      "{} is missing and could not be created: {}; `weir lane plan` prints what an administrator must create",
      place, created.error().message);
}

}  // namespace

Status check_twin(const config::EndpointSpec& endpoint, const config::Twin& twin,
                  const Endpoints& production) {
  if (twin.shares_production_address()) return {};
  for (const config::EndpointSpec* real : production) {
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
  }
  return {};
}

}  // namespace weir::pipeline
