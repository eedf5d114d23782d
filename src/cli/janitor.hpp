#pragma once

#include <string>
#include <thread>
#include <vector>

#include "state/store.hpp"

namespace weir::cli {

/// Removes the store's expired test data for as long as the thread lives. It finds the twins in `files`, and
/// in those of the runs' own files that this process can read.
std::jthread start_janitor(state::Store& store, std::vector<std::string> files,
                           std::vector<std::string> library_paths);

}  // namespace weir::cli
