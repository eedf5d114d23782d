#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/options.hpp"

// What this program offers, as its registries have it.

namespace weir::tools::reference {

struct Component {
  std::vector<std::string> names;  ///< A step's name, or URL schemes.
  std::string_view summary;
  std::shared_ptr<const config::Options> options;
  std::string shorthand;  ///< A step's option that a bare value stands for.
};

struct Family {
  std::string_view type;              ///< As `config::Shape` has it: "source", "step".
  std::vector<Component> components;  ///< By name.
};

/// Sources, steps, lookups and sinks.
std::vector<Family> families();

struct ArgumentHelp {
  std::vector<std::string> names;  ///< "-r" and "--raw-output", or "FILE".
  std::string value_name;
  std::string_view description;
  std::vector<std::string> choices;
  bool required = false;
  bool repeats = false;

  bool is_positional() const { return !names.front().starts_with('-'); }
};

struct CommandHelp {
  std::string name;  ///< One word or two.
  std::string_view summary;
  std::vector<ArgumentHelp> arguments;
};

}  // namespace weir::tools::reference
