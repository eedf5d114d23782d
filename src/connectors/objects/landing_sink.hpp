#pragma once

#include "config/expression.hpp"
#include "connectors/objects/landing.hpp"

namespace weir::connectors {

/// Writes the rows of files that are being ingested to their landings, and any others to `otherwise`.
std::unique_ptr<Sink> landing_sink(std::shared_ptr<Landings> landings, Destination destination,
                                   const config::Expression& path, std::unique_ptr<Sink> otherwise);

}  // namespace weir::connectors
