#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <map>
#include <ranges>

#include "base/log.hpp"
#include "base/secret.hpp"
#include "cli/command.hpp"
#include "clients/net/system_authorities.hpp"

namespace weir::cli {
namespace {

// CLI11 gives meanings of its own to values such as "[1,2]", "{}" and "". They get past it behind this byte.
constexpr char shield = '\x01';

std::vector<std::string> shielded_in_reverse(std::span<char*> words) {
  std::vector<std::string> result;
  for (const std::string word : words.subspan(1) | std::views::reverse) {
    const bool special = word.empty() || std::string_view("[{%\x01").contains(word.front());
    result.push_back(special ? shield + word : word);
  }
  return result;
}

void unshield(std::string& value) {
  if (value.starts_with(shield)) value.erase(0, 1);
}

void unshield(auto& value) {
  if constexpr (requires { value.second; }) {
    unshield(value.first);
    unshield(value.second);
  } else if constexpr (requires { value.begin(); }) {
    for (auto& item : value) unshield(item);
  }
}

void bind(CLI::App& app, const Argument& argument) {
  const std::string description(argument.description);
  CLI::Option* option = std::visit(
      [&]<class T>(T* target) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag(argument.names, *target, description);
        } else {
          return app.add_option(argument.names, *target, description)->type_name(argument.value_name);
        }
      },
      argument.target);
  option->required(argument.is_required);
  if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
  if (!argument.is_positional()) option->allow_extra_args(false);
}

// Makes the subcommand for "run", or the two for "dead-letters list".
CLI::App& add_subcommand(CLI::App& root, const Commands::Entry& entry) {
  CLI::App* app = &root;
  const auto words = split(entry.names.front(), ' ');
  if (words.size() == 2) {
    const std::string group(words.front());
    app = root.get_subcommand_no_throw(group);
    if (app == nullptr) app = root.add_subcommand(group)->require_subcommand(1);
    app->description(fmt::format("{}{}{}", app->get_description(),
                                 app->get_description().empty() ? "" : " | ", words.back()));
  }
  return *app->add_subcommand(std::string(words.back()), std::string(entry.summary));
}

Exit report(const Error& error) {
  fmt::print(stderr, "{}\n", printable(redact(error.message)));
  return exit_for(error);
}

Exit report_usage(const CLI::App& app, const CLI::ParseError& error, std::span<char*> words) {
  if (error.get_exit_code() == 0) return static_cast<Exit>(app.exit(error));
  if (words.size() == 1) {
    fmt::print(stderr, "{}", app.help());
    return Exit::bad_usage;
  }
  if (!app.get_subcommands().empty() || *words[1] == '-') {
    return report(config_error("{}; see --help", error.what()).error());
  }
  std::vector<std::string> known;
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  const std::string hint = suggestion(words[1], known);
  return report(
      config_error("unknown command \"{}\"{}", words[1], hint.empty() ? "; see weir --help" : hint).error());
}

struct Offered {
  CLI::App* app;
  std::unique_ptr<Command> command;
  Arguments arguments;
};

Exit run(std::span<char*> words) {
  CLI::App app("weir runs event pipelines, and lets you test them in production.", "weir");
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.require_subcommand(1);
  app.fallthrough();
  const std::map<std::string, log::Level> levels{{"debug", log::Level::debug},
                                                 {"info", log::Level::info},
                                                 {"warning", log::Level::warning},
                                                 {"error", log::Level::error}};
  CommonArguments common;
  Arguments shared;
  common.declare(shared);
  for (const Argument& argument : shared.all()) bind(app, argument);

  std::ranges::sort(Commands::entries(), {}, &Commands::Entry::names);
  std::deque<Offered> commands;
  for (const Commands::Entry& entry : Commands::entries()) {
    auto& [subcommand, command, arguments] = commands.emplace_back(&add_subcommand(app, entry), entry.make());
    command->declare(arguments);
    for (const Argument& argument : arguments.all()) bind(*subcommand, argument);
  }
  try {
    app.parse(shielded_in_reverse(words));
  } catch (const CLI::ParseError& error) {
    return report_usage(app, error, words);
  }
  log::set_level(levels.at(common.log_level));

  const auto chosen =
      std::ranges::find_if(commands, [](const auto& command) { return command.app->parsed(); });
  for (const Argument& argument : chosen->arguments.all()) {
    std::visit([](auto* target) { unshield(*target); }, argument.target);
  }
  const Result<Exit> status = chosen->command->run();
  if (!status) return report(status.error());
  // A reader that has gone, as `head` does, has had all that it wanted.
  if (std::fflush(stdout) != 0 && errno != EPIPE)
    return report(fatal("cannot write to standard output: {}", errno_text()).error());
  return *status;
}

}  // namespace
}  // namespace weir::cli

int main(int count, char** words) {
  // Writes to a closed pipe or past the file size limit then fail with an error that can be reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // The usual soft limit of 1,024 is below what a listener, a load test or a folder of outputs needs.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // With this pool a Parquet run takes a quarter less memory. It is set here because no thread has started
  // yet.
  setenv("ARROW_DEFAULT_MEMORY_POOL", "jemalloc", 0);
  // Columns that one thread frees are used again by any other, before they go back to the kernel.
  setenv("JE_ARROW_MALLOC_CONF", "narenas:1,dirty_decay_ms:10000,muzzy_decay_ms:0", 0);
  weir::net::trust_system_authorities();
  try {
    return static_cast<int>(weir::cli::run({words, static_cast<size_t>(count)}));
  } catch (const std::exception& error) {
    const auto* of_system = dynamic_cast<const std::system_error*>(&error);
    if (of_system == nullptr || of_system->code() != std::errc::broken_pipe)
      std::fprintf(stderr, "%s\n", error.what());
    return static_cast<int>(weir::cli::Exit::could_not_finish);
  }
}
