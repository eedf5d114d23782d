#pragma once

#include "pipeline/services.hpp"
#include "state/store.hpp"

namespace weir::pipeline {

/// Services that keep dead letters and positions in the state store.
Services services_on(state::Store& store, Workers& workers, metrics::Registry& metrics);

}  // namespace weir::pipeline
