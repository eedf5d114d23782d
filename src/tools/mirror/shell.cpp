#include "tools/mirror/shell.hpp"

#include "base/child_process.hpp"
#include "base/clock.hpp"

namespace weir::tools::mirror {

Status run_shell(const std::string& command, const std::filesystem::path& folder,
                 std::vector<std::string> variables) {
  const auto process = WEIR_TRY(ChildProcess::start({in_shell(command), std::move(variables), folder}));
  const Instant deadline = Clock::system().now() + std::chrono::minutes(1);
  while (!process->exit_status()) {
    if (Clock::system().now() > deadline) return fatal("it took over a minute");
    sleep_for(std::chrono::milliseconds(5), {});
  }
  return process->exit_status() == 0 ? Status() : fatal("its exit status was {}", *process->exit_status());
}

}  // namespace weir::tools::mirror
