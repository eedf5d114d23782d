#pragma once

#include <optional>
#include <string>
#include <vector>

#include "state/store.hpp"
#include "verdict/figures.hpp"
#include "verdict/verdict.hpp"

namespace weir::verdict {

/// The result of a test run.
struct Report {
  std::string kind;  ///< "load".
  std::string name;  ///< The plan's.
  std::string run;
  std::string abort_reason;  ///< Empty if it ran to its end.
  std::vector<Check> checks;
  std::string summary;  ///< Lines for people, shown before the checks.
  Figures figures;      ///< The same for programs: further members of the JSON document.

  Verdict verdict() const { return abort_reason.empty() ? verdict_of(checks) : Verdict::aborted; }
};

/// A report in each of its forms, which end with a line end.
struct Rendering {
  Verdict verdict = Verdict::aborted;
  std::string text;
  std::string json;
  std::string junit;
};

Rendering render(const Report& report);

/// Replaces any earlier report of the run.
Status save_report(state::Store& store, const Report& report);

/// With an empty `run`, the latest.
Result<std::optional<Rendering>> find_report(state::Store& store, const std::string& run);

}  // namespace weir::verdict
