#include "tools/rollout/judge.hpp"

#include <cmath>

#include "base/text.hpp"

namespace weir::tools::rollout {
namespace {

using verdict::Check;
using verdict::Verdict;

// A test of two proportions. It is asked twice a second, so the bar is high: three standard errors.
bool has_more_errors(const Showing& old_one, const Showing& new_one, double allowed_share) {
  const auto old_count = static_cast<double>(std::max(old_one.records, old_one.errors));
  const auto new_count = static_cast<double>(std::max(new_one.records, new_one.errors));
  if (old_count == 0 || new_count == 0) return false;
  const double pooled = static_cast<double>(old_one.errors + new_one.errors) / (old_count + new_count);
  const double standard_error = std::sqrt(pooled * (1 - pooled) * ((1 / old_count) + (1 / new_count)));
  return new_one.error_share() - old_one.error_share() - allowed_share > 3 * standard_error;
}

// Only a share within the limit passes. One above it by no more than chance could be waits for more records.
Check judge_errors(const Limits& limits, const Showing& old_one, const Showing& new_one, bool enough) {
  constexpr uint64_t fewest_telling_errors = 5;
  const double allowed = limits.errors.amount / 100;
  Check check{.name = "errors", .verdict = Verdict::inconclusive};
  if (enough && new_one.error_share() - old_one.error_share() <= allowed) check.verdict = Verdict::pass;
  if (new_one.errors >= fewest_telling_errors && has_more_errors(old_one, new_one, allowed))
    check.verdict = Verdict::fail;
  check.details.push_back(fmt::format("{:.2f}% of {} against {:.2f}% of {}; the limit is {} more",
                                      100 * new_one.error_share(), counted(new_one.records, "record"),
                                      100 * old_one.error_share(), counted(old_one.records, "record"),
                                      limits.errors.text()));
  if (!enough)
    check.details.push_back(fmt::format("each variant needs {}", counted(limits.records, "record")));
  return check;
}

Verdict verdict_if(bool known, bool holds) {
  if (!known) return Verdict::inconclusive;
  return holds ? Verdict::pass : Verdict::fail;
}

Check judge_latency(const Limits& limits, const Showing& old_one, const Showing& new_one, bool known) {
  if (!old_one.p99 || !new_one.p99)
    return {.name = "p99", .verdict = Verdict::inconclusive, .details = {"a variant has delivered nothing"}};
  const bool holds =
      *new_one.p99 <= limits.p99_floor || to_seconds(*new_one.p99) <= to_seconds(*old_one.p99) * limits.p99;
  return {.name = "p99",
          .verdict = verdict_if(known, holds),
          .details = {fmt::format("{} against {}; the limit is {} times that, or {}",
                                  verdict::latency_text(*new_one.p99), verdict::latency_text(*old_one.p99),
                                  limits.p99, format_duration(limits.p99_floor))}};
}

Check judge_cpu(const Limits& limits, const Showing& old_one, const Showing& new_one, bool known) {
  const double old_cost = old_one.cpu_seconds_per_record().value_or(0);
  const double new_cost = new_one.cpu_seconds_per_record().value_or(0);
  const std::string limit =
      limits.cpu ? fmt::format("the limit is {} times that", *limits.cpu) : "no limit is set";
  return {.name = "cpu",
          .verdict = verdict_if(known, !limits.cpu || new_cost <= old_cost * *limits.cpu),
          .details = {fmt::format("{:.2f} µs for each record against {:.2f} µs; {}", new_cost * 1e6,
                                  old_cost * 1e6, limit)}};
}

}  // namespace

std::vector<Check> judge(const Plan& plan, const std::string& subject, const Showing& old_one,
                         const Showing& new_one, bool settled) {
  const bool enough = std::min(old_one.records, new_one.records) >= plan.limits.records;
  std::vector<Check> checks{judge_errors(plan.limits, old_one, new_one, enough)};
  if (plan.old_side.has_latency() && plan.new_side.has_latency())
    checks.push_back(judge_latency(plan.limits, old_one, new_one, enough && settled));
  if (plan.old_side.has_cpu() && plan.new_side.has_cpu())
    checks.push_back(judge_cpu(plan.limits, old_one, new_one, enough && settled));
  for (Check& check : checks) check.subject = subject;
  return checks;
}

verdict::Figures figures_of(const Showing& showing) {
  verdict::Figures figures;
  figures.add("records", showing.records).add("errors", showing.errors);
  if (showing.p99) figures.add("p99_ms", to_seconds(*showing.p99) * 1e3);
  if (const auto cost = showing.cpu_seconds_per_record()) figures.add("cpu_us_per_record", *cost * 1e6);
  return figures;
}

}  // namespace weir::tools::rollout
