#pragma once

#include "cli/command.hpp"
#include "verdict/report.hpp"

namespace weir::cli {

/// `--junit`, which every command with a verdict takes.
struct JunitArgument {
  std::string file;

  void declare(Arguments& arguments);
  /// Call it before the work starts.
  Status check() const;
  Status write(std::string_view xml) const;
};

/// Prints a report as text or JSON, writes any JUnit file, and gives the verdict's exit status.
Result<Exit> deliver(const verdict::Rendering& report, bool json, const JunitArgument& junit);

}  // namespace weir::cli
