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

/// `--html`, which writes one of the console's views as a page of its own.
struct HtmlArgument {
  std::string file;

  void declare(Arguments& arguments);
  /// Call it before the work starts.
  Status check() const;
  /// `store`, if there is one, has a load test's figures over time.
  Status write_report(const verdict::Rendering& report, state::Store* store) const;
  Status write_diagnosis(std::string_view json) const;
};

/// Prints a report as text or JSON, writes any JUnit and HTML files, and gives the verdict's exit status.
Result<Exit> deliver(const verdict::Rendering& report, bool json, const JunitArgument& junit,
                     const HtmlArgument& html, state::Store* store = nullptr);

}  // namespace weir::cli
