#include "tools/mirror/shell.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/clock.hpp"
#include "base/handle.hpp"

namespace weir::tools::mirror {
namespace {

// In a process group of its own, so that the Ctrl-C which ends a run cannot also end its cleaning up.
Result<pid_t> spawn(std::string command, const std::filesystem::path& folder,
                    std::vector<std::string> variables) {
  std::string shell = "/bin/sh";
  std::string option = "-c";
  const std::array<char*, 4> arguments{shell.data(), option.data(), command.data(), nullptr};
  std::vector<char*> environment;
  for (char** variable = environ; *variable != nullptr; ++variable) environment.push_back(*variable);
  for (std::string& variable : variables) environment.push_back(variable.data());
  environment.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const Handle<posix_spawn_file_actions_t, posix_spawn_file_actions_destroy> own_actions(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.empty() ? "." : folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const Handle<posix_spawnattr_t, posix_spawnattr_destroy> own_attributes(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t child = 0;
  const int error =
      posix_spawn(&child, shell.c_str(), &actions, &attributes, arguments.data(), environment.data());
  if (error != 0) return fatal("it cannot be started: {}", std::strerror(error));
  return child;
}

}  // namespace

Status run_shell(const std::string& command, const std::filesystem::path& folder,
                 std::vector<std::string> variables) {
  const pid_t child = WEIR_TRY(spawn(command, folder, std::move(variables)));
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
