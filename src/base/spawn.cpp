#include "base/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/handle.hpp"

namespace weir {

Result<pid_t> spawn(Launch launch) {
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
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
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
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments.front(), &actions, &attributes, arguments.data(), environment.data());
  if (error != 0) return fatal("it cannot be started: {}", std::strerror(error));
  return child;
}

}  // namespace weir
