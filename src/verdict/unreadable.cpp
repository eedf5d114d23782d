#include "verdict/unreadable.hpp"

#include "base/secret.hpp"
#include "base/text.hpp"

namespace weir::verdict {

void Unreadable::add(std::span<const Refusal> refusals) {
  constexpr size_t most_shown = 5;
  constexpr size_t longest_reason = 300;
  if (refusals.empty()) return;
  const std::scoped_lock lock(mutex_);
  count += refusals.size();
  for (const Refusal& refusal : refusals.first(std::min(refusals.size(), most_shown - first.size())))
    first.push_back(describe(*refusal.row.record) + ": " +
                    abbreviate(redact(refusal.reason), longest_reason));
}

void Unreadable::add_to(Report& report) const {
  report.figures.add("unreadable", count);
  if (count == 0) return;
  Check check{"input", "unreadable", Verdict::fail, {counted(count, "record") + " could not be compared"}};
  check.details.append_range(first);
  report.checks.push_back(std::move(check));
}

}  // namespace weir::verdict
