#include "tools/reference/completion.hpp"

#include <map>

#include "base/text.hpp"

namespace weir::tools::reference {
namespace {

// What may come after some words. All three shells look it up in a `case` on the words typed so far.
struct Offer {
  std::string pattern;                       // of the words after `weir`, each followed by a space
  std::map<std::string, std::string> words;  // each with its description
  bool files = false;
};

std::string first_sentence(std::string_view text) {
  std::string sentence(text.substr(0, text.find(". ")));
  if (sentence.ends_with('.')) sentence.pop_back();
  std::erase_if(sentence, [](char letter) { return letter == '`' || letter == '\\'; });
  return sentence;
}

void add_offers(const CommandHelp& command, std::vector<Offer>& offers) {
  Offer anywhere{command.name + " *"};
  Offer first{command.name + " "};
  for (const ArgumentHelp& argument : command.arguments) {
    Offer values;
    for (const std::string& choice : argument.choices) values.words[choice];
    values.files = argument.choices.empty();
    if (argument.is_positional()) {
      first.words.merge(values.words);
      anywhere.files |= values.files;
      continue;
    }
    for (const std::string& name : argument.names) {
      anywhere.words[name] = first_sentence(argument.description);
      values.pattern = fmt::format("{} *{} ", command.name, name);
      if (!argument.value_name.empty()) offers.push_back(values);
    }
  }
  if (!first.words.empty()) {
    first.words.insert(anywhere.words.begin(), anywhere.words.end());
    offers.push_back(std::move(first));
  }
  offers.push_back(std::move(anywhere));
}

// The first that matches applies.
std::vector<Offer> offers_for(std::span<const CommandHelp> commands) {
  std::vector<Offer> offers;
  std::map<std::string, Offer> groups;
  for (const CommandHelp& command : commands) {
    const auto words = split(command.name, ' ');
    const std::string first(words.front());
    groups[""].words[first] = words.size() == 1 ? first_sentence(command.summary) : "";
    if (words.size() == 2)
      groups[first + " "].words[std::string(words.back())] = first_sentence(command.summary);
    add_offers(command, offers);
  }
  for (auto& [pattern, group] : groups) {
    group.pattern = pattern;
    offers.push_back(std::move(group));
  }
  return offers;
}

std::string single_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

// Quoted for bash and zsh, but for its stars.
std::string glob(std::string_view pattern) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(pattern, '*')) parts.push_back(single_quoted(part));
  return parts.empty() ? "''" : join(parts, "*");
}

// `separator` stands between a word and its description; without one there are no descriptions.
std::string word_list(const Offer& offer, std::string_view separator) {
  std::vector<std::string> words;
  words.reserve(offer.words.size());
  for (const auto& [word, description] : offer.words) {
    const bool bare = separator.empty() || description.empty();
    words.push_back(single_quoted(bare ? word : fmt::format("{}{}{}", word, separator, description)));
  }
  return join(words, " ");
}

std::string posix_cases(std::span<const CommandHelp> commands, std::string_view separator) {
  std::string cases;
  for (const Offer& offer : offers_for(commands)) {
    cases += fmt::format("  {}) offered=({}) files={} ;;\n", glob(offer.pattern), word_list(offer, separator),
                         offer.files);
  }
  return cases;
}

}  // namespace

std::string bash_completion(std::span<const CommandHelp> commands) {
  return fmt::format(R"(_weir() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} typed='' offered=() files=false word
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do typed+="$word "; done
  case $typed in
{}  esac
  COMPREPLY=()
  # With no reply, bash completes file names.
  if $files && [[ $current != -* ]]; then return; fi
  for word in "${{offered[@]}}"; do
    if [[ $word == "$current"* && ($word != -* || $current == -*) ]]; then COMPREPLY+=("$word"); fi
  done
}}
complete -o default -F _weir weir
)",
                     posix_cases(commands, ""));
}

std::string zsh_completion(std::span<const CommandHelp> commands) {
  return fmt::format(R"(#compdef weir
_weir() {{
  local typed='' files=false word
  local -a offered
  for word in "${{(@)words[2,CURRENT-1]}}"; do typed+="$word "; done
  case $typed in
{}  esac
  if $files && [[ $PREFIX != -* ]]; then _files; else _describe weir offered; fi
}}
if [[ $funcstack[1] == _weir ]]; then _weir "$@"; else compdef _weir weir; fi
)",
                     posix_cases(commands, ":"));
}

std::string fish_completion(std::span<const CommandHelp> commands) {
  std::string cases;
  for (const Offer& offer : offers_for(commands)) {
    cases += fmt::format("    case {}\n      printf '%s\\n' {}\n{}", single_quoted(offer.pattern),
                         word_list(offer, "\t"),
                         offer.files ? "      __fish_complete_path (commandline -ct)\n" : "");
  }
  return fmt::format(R"(function __weir_offers
  set -l typed ''
  for word in (commandline -opc)[2..]
    set typed "$typed$word "
  end
  switch "$typed"
{}  end
end
complete -c weir -f -a '(__weir_offers)'
)",
                     cases);
}

}  // namespace weir::tools::reference
