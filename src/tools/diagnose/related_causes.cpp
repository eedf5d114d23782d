#include "tools/diagnose/related_causes.hpp"

#include <algorithm>
#include <ranges>

namespace weir::tools::diagnose {
namespace {

bool leads_to(const Cause& caller, const Cause& callee) {
  return std::ranges::any_of(callee.paths | std::views::keys,
                             [&](const auto& path) { return std::ranges::contains(path, caller.service); });
}

bool is_weak(const Cause& cause, const Cause& best) {
  constexpr int64_t least_traces = 3;
  return cause.is_failure() ? cause.traces < least_traces && best.traces >= 10 * cause.traces
                            : cause.is_tentative();
}

}  // namespace

bool are_related(std::span<const Cause> some, std::span<const Cause> others) {
  return std::ranges::any_of(std::views::cartesian_product(some, others), [](const auto& pair) {
    const auto& [a, b] = pair;
    return a.service == b.service || (!a.host.empty() && a.host == b.host) || leads_to(a, b) ||
           leads_to(b, a);
  });
}

std::vector<std::vector<Cause>> separate_troubles(std::span<const Cause> causes) {
  std::vector<std::vector<Cause>> groups;
  for (const Cause& cause : causes) {
    const bool weak = !groups.empty() && is_weak(cause, causes.front());
    const auto belongs = [&](const auto& group) { return are_related(group, {&cause, 1}); };
    auto home = std::ranges::find_if(groups, belongs);
    if (home == groups.end()) home = weak ? groups.begin() : groups.emplace(groups.end());
    // It can be the link between groups that had none.
    for (auto other = std::next(home); !weak && other != groups.end();) {
      if (!belongs(*other)) {
        ++other;
        continue;
      }
      home->append_range(*other);
      other = groups.erase(other);
    }
    home->push_back(cause);
  }
  return groups;
}

}  // namespace weir::tools::diagnose
