#include "tools/reference/pages.hpp"

#include <algorithm>

#include "config/file_kind.hpp"
#include "jq/builtins/builtin.hpp"

namespace weir::tools::reference {
namespace {

using config::Option;
using config::Shape;

std::string cell(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) escaped.append(letter == '|' ? "\\" : "").push_back(letter);
  return escaped;
}

std::string code_list(std::span<const std::string> words, std::string_view separator) {
  return "`" + join(words, fmt::format("`{}`", separator)) + "`";
}

std::string type_of(const Shape& shape) {
  if (!shape.item.empty()) return fmt::format("{} of {}", shape.type, type_of(shape.item.front()));
  if (shape.type == "expression") return "jq";
  const bool has_page = std::ranges::contains(families(), shape.type, &Family::type);
  return has_page ? fmt::format("[{0}]({0}s.md)", shape.type) : std::string(shape.type);
}

// The options of a section follow it, under their whole path.
void add_rows(const config::Options& options, const std::string& prefix, std::string& table) {
  for (const Option& option : options.all()) {
    const Shape shape = option.shape();
    std::string type = option.choices.empty() ? type_of(shape) : code_list(option.choices, ", ");
    const std::string fallback = option.is_required            ? "required"
                                 : option.default_text.empty() ? ""
                                                               : "`" + option.default_text + "`";
    std::string path = prefix + option.name;
    table +=
        fmt::format("| `{}` | {} | {} | {} |\n", path, cell(type), cell(fallback), cell(option.description));

    const Shape* inner = &shape;
    for (; !inner->item.empty(); inner = &inner->item.front()) path += inner->type == "list" ? "[]" : ".*";
    if (inner->members) add_rows(*inner->members, path + ".", table);
  }
}

std::string table_of(const config::Options& options) {
  if (options.all().empty()) return "It has no options.\n";
  std::string table = "| Option | Type | Default | Meaning |\n|---|---|---|---|\n";
  add_rows(options, "", table);
  return table;
}

Page page(std::string name, std::string_view body) {
  const std::string title = static_cast<char>(std::toupper(name.front())) + name.substr(1);
  return {std::move(name), fmt::format("# {}\n\n<!-- Written by `weir reference`. Change the declarations in "
                                       "the source, not this page. -->\n{}",
                                       title, body)};
}

Page family_page(const Family& family) {
  std::string body =
      family.type == "step"
          ? "\nA step is one of these kinds with its options, and may have a `name` beside it.\n"
          : fmt::format(
                "\nA {} is a URL, or a map of `url` and options. The URL's scheme chooses its kind, and a "
                "bare path is a file.\n",
                family.type);
  for (const Component& component : family.components) {
    body += fmt::format("\n## {}\n\n{}\n\n", join(component.names, ", "), component.summary);
    if (!component.shorthand.empty())
      body += fmt::format("`{}: VALUE` gives its `{}`.\n\n", component.names.front(), component.shorthand);
    body += table_of(*component.options);
  }
  return page(fmt::format("{}s", family.type), body);
}

Page commands_page(std::span<const CommandHelp> commands) {
  std::string body =
      "\nData goes to standard output, and logs to standard error. The exit status is 0 for success, 1 if "
      "the command could not finish, 2 for bad usage or configuration, and 3 for a failing verdict.\n";
  for (const CommandHelp& command : commands) {
    std::string usage = "weir " + command.name;
    std::string table = "| Argument | Meaning |\n|---|---|\n";
    for (const ArgumentHelp& argument : command.arguments) {
      const std::string names = join(argument.names, ", ");
      if (argument.is_positional()) {
        const std::string word = names + (argument.repeats ? "..." : "");
        usage += " " + (argument.required ? word : "[" + word + "]");
      }
      const std::string choices =
          argument.choices.empty() ? "" : " One of " + code_list(argument.choices, ", ") + ".";
      table += fmt::format("| `{}` | {}{} |\n", trim(names + " " + argument.value_name),
                           cell(argument.description), choices);
    }
    body += fmt::format("\n## {}\n\n{}\n\n{}", usage, command.summary, table);
  }
  return page("commands", body);
}

Page builtins_page() {
  std::string body;
  for (const jq::Family& family : jq::builtin_families()) {
    body += fmt::format("\n## {}\n\n| Builtin | Meaning |\n|---|---|\n", family.title);
    for (const jq::Builtin& builtin : family.builtins) {
      if (builtin.signature.starts_with('_')) continue;
      const bool left_out = std::holds_alternative<jq::LeftOut>(builtin.implementation);
      body += fmt::format("| `{}` | {}{} |\n", builtin.signature, left_out ? "Left out. " : "",
                          cell(builtin.summary));
    }
  }
  return page("builtins", body);
}

}  // namespace

std::vector<Page> pages(std::span<const CommandHelp> commands) {
  std::vector<Page> all{commands_page(commands)};
  for (const auto& kind : config::FileKinds::entries()) {
    if (kind.make()->is_only_a_sample()) continue;
    all.push_back(page(kind.names.front(),
                       fmt::format("\n{}\n\n{}", kind.summary, table_of(*kind.make()->shape().members))));
  }
  for (const Family& family : families()) all.push_back(family_page(family));
  all.push_back(builtins_page());
  return all;
}

}  // namespace weir::tools::reference
