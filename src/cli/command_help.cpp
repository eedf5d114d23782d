#include "cli/command_help.hpp"

#include <algorithm>

#include "cli/command.hpp"

namespace weir::cli {

std::vector<tools::reference::CommandHelp> describe_commands() {
  std::vector<tools::reference::CommandHelp> commands;
  for (const Commands::Entry& entry : Commands::entries()) {
    const std::unique_ptr<Command> command = entry.make();
    CommonArguments common;
    Arguments arguments;
    command->declare(arguments);
    common.declare(arguments);

    tools::reference::CommandHelp& help = commands.emplace_back(entry.names.front(), entry.summary);
    for (const Argument& argument : arguments.all()) {
      const std::vector<std::string_view> names = split(argument.names, ',');
      help.arguments.push_back(
          {.names = {names.begin(), names.end()},
           .value_name = argument.value_name,
           .description = argument.description,
           .choices = argument.choices,
           .required = argument.is_required,
           .repeats = std::holds_alternative<std::vector<std::string>*>(argument.target)});
    }
  }
  std::ranges::sort(commands, {}, &tools::reference::CommandHelp::name);
  return commands;
}

}  // namespace weir::cli
