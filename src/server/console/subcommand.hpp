#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/child_process.hpp"

namespace weir::server {

/// What the console passes on to the commands that it runs.
struct Invocation {
  std::string state;  ///< As `--state` was given.
  std::vector<std::string> library_paths;
};

/// This program, run as a user would run it. So a load test or a replay that the console starts is the
/// command's own, and takes neither the console's memory nor its life with it. One thread uses it at a time.
class Subcommand {
 public:
  /// `operands` are never taken for options.
  static Result<std::unique_ptr<Subcommand>> start(const Invocation& invocation,
                                                   std::vector<std::string> command_and_options,
                                                   const std::vector<std::string>& operands);

  /// Sends TERM if it is still running, and waits.
  ~Subcommand();

  bool is_running();
  /// The end of its standard output.
  std::string output() const;
  /// The last lines of its standard error, which say why it failed.
  std::string complaint() const;

 private:
  Subcommand() = default;

  Descriptor output_;
  Descriptor errors_;
  std::unique_ptr<ChildProcess> child_;
};

}  // namespace weir::server
