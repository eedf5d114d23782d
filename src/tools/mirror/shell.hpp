#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace weir::tools::mirror {

/// Runs a command of the plan with `sh`, in `folder`, and with `variables` (`NAME=value`) added to its
/// environment. It prints to standard error. One that takes over a minute is ended, and fails.
Status run_shell(const std::string& command, const std::filesystem::path& folder,
                 std::vector<std::string> variables);

}  // namespace weir::tools::mirror
