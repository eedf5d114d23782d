#include "base/shell_process.hpp"

#include <sys/wait.h>

#include <csignal>

#include "base/spawn.hpp"

namespace weir {

Result<std::unique_ptr<ShellProcess>> ShellProcess::start(const std::string& command,
                                                          const std::filesystem::path& folder,
                                                          std::vector<std::string> variables, int output) {
  return std::make_unique<ShellProcess>(
      WEIR_TRY(spawn({{"/bin/sh", "-c", command}, std::move(variables), folder, output})));
}

ShellProcess::~ShellProcess() {
  if (exit_status()) return;
  ::kill(-id_, SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

std::optional<int> ShellProcess::exit_status() {
  if (int status = 0; !exit_status_ && ::waitpid(id_, &status, WNOHANG) != 0)
    exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return exit_status_;
}

}  // namespace weir
