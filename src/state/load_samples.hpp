#pragma once

#include <string>
#include <vector>

#include "state/store.hpp"

// How a load test went over time: a JSON document for each of its seconds, from each of its generators.

namespace weir::state {

Status add_load_sample(sql::Connection& connection, const std::string& run, int64_t second, int64_t generator,
                       const std::string& document);

/// In the order of time.
Result<std::vector<std::string>> load_samples(Store& store, const std::string& run);

}  // namespace weir::state
