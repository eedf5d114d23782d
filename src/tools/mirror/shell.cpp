#include "tools/mirror/shell.hpp"

#include <sys/wait.h>

#include <csignal>

#include "base/clock.hpp"
#include "base/spawn.hpp"

namespace weir::tools::mirror {

Status run_shell(const std::string& command, const std::filesystem::path& folder,
                 std::vector<std::string> variables) {
  const pid_t child = WEIR_TRY(spawn({{"/bin/sh", "-c", command}, std::move(variables), folder}));
  const Instant deadline = Clock::system().now() + std::chrono::minutes(1);
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (Clock::system().now() > deadline) {
      ::kill(-child, SIGKILL);
      ::waitpid(child, &status, 0);
      return fatal("it took over a minute");
    }
    sleep_for(std::chrono::milliseconds(5), {});
  }
  if (!WIFEXITED(status)) return fatal("it was ended by signal {}", WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? Status() : fatal("its exit status was {}", WEXITSTATUS(status));
}

}  // namespace weir::tools::mirror
