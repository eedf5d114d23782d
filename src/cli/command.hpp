#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "config/registry.hpp"

namespace weir::cli {

enum class Exit : uint8_t { success = 0, could_not_finish = 1, bad_usage = 2, failing_verdict = 3 };

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Argument {
  std::string names;       ///< "-r,--raw-output", or in capitals for a positional one.
  std::string value_name;  ///< "FILE"; empty for a flag or a positional argument.
  std::string_view description;
  std::variant<bool*, size_t*, std::string*, std::vector<std::string>*, Pairs*> target;
  bool is_required = false;
  std::vector<std::string> choices;

  void required() { is_required = true; }
  Argument& one_of(std::vector<std::string> values) {
    choices = std::move(values);
    return *this;
  }
  bool is_positional() const { return !names.starts_with('-'); }
};

/// A command's arguments, each bound to the member that takes its value. Help and shell completion follow.
class Arguments {
 public:
  /// `spelling` is as in help: "FILE", "-r,--raw-output", "--state LOCATION", "--arg NAME VALUE".
  template <class T>
  Argument& add(std::string_view spelling, T& member, std::string_view description) {
    const std::string_view names = spelling.substr(0, spelling.find(' '));
    return arguments_.emplace_back(std::string(names), std::string(trim(spelling.substr(names.size()))),
                                   description, &member);
  }

  const std::deque<Argument>& all() const { return arguments_; }

 private:
  std::deque<Argument> arguments_;
};

/// What every command takes.
struct CommonArguments {
  std::string log_level = "info";

  void declare(Arguments& arguments) {
    arguments.add("--log-level LEVEL", log_level, "The least serious lines to log.")
        .one_of({"debug", "info", "warning", "error"});
  }
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Arguments& arguments) = 0;
  /// An error is printed, and its kind gives the exit status.
  virtual Result<Exit> run() = 0;
};

/// A command registers itself under one name, which can have two words: "dead-letters list".
using Commands = config::Registry<Command>;

inline Exit exit_for(const Error& error) {
  return error.kind == ErrorKind::config ? Exit::bad_usage : Exit::could_not_finish;
}

}  // namespace weir::cli
