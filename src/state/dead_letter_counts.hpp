#pragma once

#include <map>
#include <string>

#include "state/store.hpp"

namespace weir::state {

using Counts = std::map<std::string, int64_t>;

Result<Counts> dead_letters_by_pipeline(Store& store);
Result<Counts> dead_letters_by_component(Store& store, const std::string& pipeline);

}  // namespace weir::state
