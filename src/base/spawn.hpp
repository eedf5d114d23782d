#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace weir {

struct Launch {
  std::vector<std::string> arguments;  ///< The first is the program's path.
  std::vector<std::string> variables;  ///< `NAME=value`, beside this process's own or in their place.
  std::filesystem::path folder;        ///< Empty for this process's.
  int output = STDERR_FILENO;
  int errors = STDERR_FILENO;
};

/// Starts a program with no input, and with the default handling of signals. It has a process group of its
/// own, so that a Ctrl-C reaches only its parent, which must wait for it.
Result<pid_t> spawn(Launch launch);

}  // namespace weir
