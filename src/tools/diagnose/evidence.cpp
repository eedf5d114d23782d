#include "tools/diagnose/evidence.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace weir::tools::diagnose {
namespace {

// " (a, b, ...)", the commonest first, or nothing.
std::string commonest(const std::map<NameId, int64_t>& counts, std::string_view before,
                      const Catalog& catalog) {
  constexpr size_t most_shown = 3;
  std::vector<std::pair<int64_t, std::string_view>> sorted;
  for (const auto& [name, count] : counts) {
    if (name != 0) sorted.emplace_back(-count, catalog.text(name));
  }
  std::ranges::sort(sorted);
  std::vector<std::string> names;
  for (const auto& entry : sorted | std::views::take(most_shown)) names.emplace_back(entry.second);
  if (sorted.size() > most_shown) names.emplace_back("...");
  return names.empty() ? "" : fmt::format("{}{}", before, join(names, ", "));
}

std::string milliseconds(double total_ms, int64_t hits) {
  const double mean = total_ms / static_cast<double>(hits);
  return fmt::format("{:.{}f} ms", mean, mean < 10 ? 1 : 0);
}

}  // namespace

std::string_view kind_of(Symptom symptom) {
  static constexpr auto kinds = std::to_array<std::string_view>(
      {"failure", "timeout", "retried", "slow", "network", "new_logs", "missing_logs", "logs_read"});
  return kinds[std::to_underlying(symptom)];
}

std::string describe(const Suspect& suspect, const Catalog& catalog) {
  const Count& total = suspect.total;
  const bool whole = suspect.is_failure();
  const std::string calls =
      fmt::format("{} of {}{}", fmt::group_digits(whole ? total.hits : suspect.surge.hits),
                  counted(whole ? suspect.trials : suspect.surge.trials, "call"),
                  commonest(suspect.methods, " to ", catalog));
  const std::string took = milliseconds(total.took_ms, total.hits);
  const std::string usual = milliseconds(total.usual_ms, total.hits);
  const std::string_view line = catalog.text(total.line);
  switch (suspect.symptom) {
    case Symptom::failure:
      return fmt::format("{} failed{}, with no failure below{}{}{}", calls,
                         commonest(suspect.details, " with ", catalog),
                         suspect.doubtful_hits == total.hits ? "; its callers got over it" : "",
                         line.empty() ? "" : "; it logged: ", line);
    case Symptom::timeout:
      return fmt::format("{} took {}, and a waiting caller failed{}", calls, took,
                         commonest(suspect.details, " with ", catalog));
    case Symptom::slow:
      return fmt::format("{} spent {} in the service itself, against a usual {}", calls, took, usual);
    case Symptom::network:
      return fmt::format("{} lost {} between caller and callee, against a usual {}{}", calls, took, usual,
                         commonest(suspect.details, "; called from ", catalog));
    default:
      return fmt::format("{} {} a line like this, against {} of {} in the baseline: {}", calls,
                         suspect.symptom == Symptom::new_logs ? "logged" : "did not log",
                         suspect.baseline_hits, suspect.baseline_trials, line);
  }
}

}  // namespace weir::tools::diagnose
