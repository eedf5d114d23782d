#pragma once

#include "server/console/api.hpp"
#include "server/console/monitor.hpp"
#include "server/console/subcommand.hpp"

// The parts of the API, each in a file of its name. The store and the monitor must outlive the routes.

namespace weir::server {

Routes pipeline_routes(state::Store& store, Monitor& monitor);
Routes dead_letter_routes(state::Store& store, Monitor& monitor, const Invocation& invocation);
Routes tap_routes(state::Store& store);
Routes run_routes(state::Store& store);
/// Fails unless each of `places` is a folder or a load plan.
Result<Routes> plan_routes(state::Store& store, const std::vector<std::string>& places,
                           const Invocation& invocation);
Routes flag_routes(state::Store& store);
Routes file_routes(state::Store& store);
Routes incident_routes(state::Store& store);

}  // namespace weir::server
