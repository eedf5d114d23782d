#pragma once

#include <unistd.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace weir {

/// A command that `sh` runs, with no input. It has a process group of its own, which a Ctrl-C does not reach,
/// and which is killed if the command is still running at destruction.
class ShellProcess {
 public:
  /// `variables` (`NAME=value`) are added to its environment, and its standard output goes to `output`.
  static Result<std::unique_ptr<ShellProcess>> start(const std::string& command,
                                                     const std::filesystem::path& folder,
                                                     std::vector<std::string> variables, int output);
  explicit ShellProcess(pid_t id) : id_(id) {}
  ShellProcess(const ShellProcess&) = delete;
  ShellProcess& operator=(const ShellProcess&) = delete;
  ~ShellProcess();

  pid_t id() const { return id_; }
  /// Nothing while it runs. An end by a signal counts as in a shell: 128 and the signal's number.
  std::optional<int> exit_status();

 private:
  pid_t id_;
  std::optional<int> exit_status_;
};

}  // namespace weir
