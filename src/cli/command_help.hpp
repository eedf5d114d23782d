#pragma once

#include <vector>

#include "tools/reference/catalog.hpp"

namespace weir::cli {

/// Every command with its arguments, by name.
std::vector<tools::reference::CommandHelp> describe_commands();

}  // namespace weir::cli
