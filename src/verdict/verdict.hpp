#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

namespace weir::verdict {

/// From best to worst, so that the verdict of several is their maximum.
enum class Verdict : uint8_t { pass, inconclusive, fail, aborted };

std::string_view name_of(Verdict verdict);

/// 0 for a pass, 1 if it was aborted, and otherwise 3.
int exit_status(Verdict verdict);

/// One thing that was judged.
struct Check {
  std::string subject;  ///< "orders.yaml", "watch summaries.jsonl". A suite, in JUnit.
  std::string name;     ///< "p99".
  Verdict verdict = Verdict::pass;
  std::vector<std::string> details;  ///< What was found, the most telling line first.
  Duration elapsed{};
};

/// The worst of them. With none, nothing was shown, which is inconclusive.
Verdict verdict_of(std::span<const Check> checks);

/// JUnit XML, in which only a pass is neither a failure nor an error. Checks of one subject must be adjacent.
std::string as_junit(std::span<const Check> checks);

}  // namespace weir::verdict
