#pragma once

#include <unistd.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"

namespace weir {

struct Launch {
  std::vector<std::string> arguments;  ///< The first is the program's path.
  std::vector<std::string> variables;  ///< `NAME=value`, beside this process's own or in their place.
  std::filesystem::path folder;        ///< Empty for this process's.
  int output = STDERR_FILENO;
  int errors = STDERR_FILENO;
};

/// The arguments that have `sh` run a command.
inline std::vector<std::string> in_shell(std::string command) {
  return {"/bin/sh", "-c", std::move(command)};
}

/// A program that runs with no input, and with the default handling of signals. It has a process group of its
/// own, which a Ctrl-C does not reach. That group is killed if the program is still running at destruction,
/// or when this process dies in any way.
class ChildProcess {
 public:
  static Result<std::unique_ptr<ChildProcess>> start(Launch launch);
  ~ChildProcess();

  pid_t id() const { return id_; }
  /// Nothing while it runs. An end by a signal counts as in a shell: 128 and the signal's number.
  std::optional<int> exit_status();
  /// Sends TERM if it is still running, and waits for its end.
  void terminate();

 private:
  ChildProcess() = default;
  void collect(int options);

  Descriptor lifeline_;  // a pipe to the guard, which the kernel closes when this process dies
  pid_t guard_ = 0;      // leads the group, until the program has ended
  pid_t id_ = 0;
  std::optional<int> exit_status_;
};

}  // namespace weir
