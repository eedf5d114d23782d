#pragma once

#include <string>
#include <vector>

#include "state/store.hpp"

// What pipelines that run with an affinity made of a mirror run's events, on its way to that run.

namespace weir::state {

/// `outcomes` is a JSON array.
Status add_outcomes(Store& store, std::string_view run, std::string_view affinity, std::string_view outcomes);

/// Removes the arrays that are waiting and returns them, oldest first.
Result<std::vector<std::string>> take_outcomes(Store& store, std::string_view run, std::string_view affinity);

}  // namespace weir::state
