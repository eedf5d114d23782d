#pragma once

#include <filesystem>
#include <span>

#include "config/component.hpp"
#include "state/store.hpp"

namespace weir::pipeline {

using Endpoints = std::vector<const config::EndpointSpec*>;

/// How a running pipeline tells others which addresses a test run would make it use.
inline constexpr metrics::Name twin_metric{
    "weir_twin_info", "1 for each `address` that the test lane would use, with RUN for the run's name."};

/// Makes the twins of `endpoints` fit for a test lane, creating those that are missing, and records them for
/// a later purge, which will look for them in `file`. Endpoints with no twin are passed over.
///
/// It refuses a twin that is the address of any of `production`, and one whose name is taken by something
/// that weir did not create, unless `twin:` names that. It also sweeps out the data of runs that ended long
/// ago.
Status prepare_twins(state::Store& store, const Endpoints& endpoints, const Lane& lane,
                     const std::filesystem::path& file, const Endpoints& production,
                     const std::stop_token& cancel);

/// The first of those checks alone, which touches nothing.
Status check_twin(const config::EndpointSpec& endpoint, const config::Twin& twin,
                  const Endpoints& production);

/// Whether weir may use the twin's place, should that exist: it made it, or `twin:` names it.
Result<bool> may_use(state::Store& store, const config::EndpointSpec& endpoint, const config::Twin& twin);

/// Removes the data of `run`, for which `twin` was made, and the record of its use.
Result<config::Twin::Purged> purge_twin(state::Store& store, config::Twin& twin, const std::string& run,
                                        const std::stop_token& cancel);

}  // namespace weir::pipeline
