#include "base/child_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "base/handle.hpp"

namespace weir {
namespace {

// A negative `input` is none, and a `group` of 0 is a new one.
Result<pid_t> spawn(Launch launch, int input, pid_t group) {
  std::vector<char*> arguments;
  arguments.reserve(launch.arguments.size() + 1);
  for (std::string& argument : launch.arguments) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  std::vector<char*> environment;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::strcspn(*variable, "=") + 1);
    if (std::ranges::none_of(launch.variables, [&](const std::string& own) { return own.starts_with(name); }))
      environment.push_back(*variable);
  }
  for (std::string& variable : launch.variables) environment.push_back(variable.data());
  environment.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const Handle<posix_spawn_file_actions_t, posix_spawn_file_actions_destroy> own_actions(&actions);
  if (input < 0) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  } else {
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  }
  posix_spawn_file_actions_adddup2(&actions, launch.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, launch.errors, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, launch.folder.empty() ? "." : launch.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const Handle<posix_spawnattr_t, posix_spawnattr_destroy> own_attributes(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments.front(), &actions, &attributes, arguments.data(), environment.data());
  if (error != 0) return fatal("it cannot be started: {}", std::strerror(error));
  return child;
}

}  // namespace

// The kernel's signal at a parent's death would not do: it follows a thread, and spares grandchildren.
Result<std::unique_ptr<ChildProcess>> ChildProcess::start(Launch launch) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fatal("it cannot be started: {}", errno_text());
  const Descriptor guards_end(ends[0]);
  std::unique_ptr<ChildProcess> child(new ChildProcess());
  child->lifeline_ = Descriptor(ends[1]);
  child->guard_ = WEIR_TRY(spawn({in_shell("read -r line; kill -s KILL 0")}, guards_end.get(), 0));
  child->id_ = WEIR_TRY(spawn(std::move(launch), -1, child->guard_));
  return child;
}

ChildProcess::~ChildProcess() {
  if (guard_ == 0 || (id_ != 0 && exit_status())) return;
  ::kill(-guard_, SIGKILL);
  ::waitpid(guard_, nullptr, 0);
  if (id_ == 0) return;
  ::kill(id_, SIGKILL);  // it may have left the group
  ::waitpid(id_, nullptr, 0);
}

std::optional<int> ChildProcess::exit_status() {
  collect(WNOHANG);
  return exit_status_;
}

void ChildProcess::terminate() {
  if (!exit_status()) ::kill(id_, SIGTERM);
  collect(0);
}

// What a program has left running at its end is meant to stay, so the guard goes alone.
void ChildProcess::collect(int options) {
  int status = 0;
  if (exit_status_ || ::waitpid(id_, &status, options) == 0) return;
  exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  ::kill(guard_, SIGKILL);
  ::waitpid(guard_, nullptr, 0);
}

}  // namespace weir
