#pragma once

#include "config/component.hpp"

namespace weir::steps {

/// A connection for the lane of `context`. In a test lane it reads the twin, and production for what the run
/// has not put there. Its answers have no stamps.
Result<std::unique_ptr<Lookup>> open_for_lane(const config::LookupSpec& store, const Context& context);

}  // namespace weir::steps
