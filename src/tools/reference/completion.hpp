#pragma once

#include <span>
#include <string>

#include "tools/reference/catalog.hpp"

// Scripts that complete commands, options, choices and file names.

namespace weir::tools::reference {

std::string bash_completion(std::span<const CommandHelp> commands);
std::string zsh_completion(std::span<const CommandHelp> commands);
std::string fish_completion(std::span<const CommandHelp> commands);

}  // namespace weir::tools::reference
