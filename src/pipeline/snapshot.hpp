#pragma once

#include <stop_token>

#include "config/endpoint.hpp"
#include "pipeline/workers.hpp"

// Reading all that a source holds now, as a bystander.

namespace weir::pipeline {

/// An endpoint as a map, with the option `name` set to `text` unless the user has set it.
config::Node with_default_option(config::Node endpoint, std::string_view name, std::string_view text);

/// As `parse_observed`, but a topic with no `until` is read to its present end.
Result<std::shared_ptr<const config::SourceSpec>> parse_snapshot(config::Node endpoint, config::Scope& scope);

/// Shows `on_batch` each batch, with what could not be parsed in its `refusals`, until the source ends,
/// `on_batch` fails or `stop` is requested. `helpers` are as for `Observer`.
Status read_snapshot(std::shared_ptr<const config::SourceSpec> source, FunctionRef<Status(Batch&)> on_batch,
                     const std::stop_token& stop, Workers* helpers = nullptr);

}  // namespace weir::pipeline
