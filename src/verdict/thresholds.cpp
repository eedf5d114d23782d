#include "verdict/thresholds.hpp"

#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "verdict/figures.hpp"

namespace weir::verdict {

bool Allowance::allows(uint64_t count, uint64_t total) const {
  if (!is_percentage) return static_cast<double>(count) <= amount;
  return static_cast<double>(count) * 100 <= amount * static_cast<double>(total);
}

std::string Allowance::text() const { return fmt::format("{}{}", amount, is_percentage ? "%" : ""); }

void Thresholds::declare(config::Options& options) {
  for (size_t i = 0; i < percentiles.size(); ++i)
    options.add(percentiles.at(i).name, latency.at(i), "The most that this figure of the latency may be.");
  options.add("lost", lost, "How many outputs may be missing: a count, or a percentage such as `0.1%`.");
  options.add("duplicated", duplicated, "How many outputs may come again: a count or a percentage.");
  options.add("errors", errors, "How many errors there may be: a count or a percentage.");
}

Thresholds Thresholds::falling_back_on(const Thresholds& others) const {
  Thresholds both = *this;
  const auto fill = [](auto& own, const auto& other) {
    if (!own) own = other;
  };
  for (size_t i = 0; i < latency.size(); ++i) fill(both.latency.at(i), others.latency.at(i));
  fill(both.lost, others.lost);
  fill(both.duplicated, others.duplicated);
  fill(both.errors, others.errors);
  return both;
}

std::vector<Check> Thresholds::judge(const std::string& subject, const Measurements& measured) const {
  std::vector<Check> checks;
  const auto add = [&](const char* name, bool has_data, bool holds, const std::string& found) {
    if (has_data) {
      checks.push_back({subject, name, holds ? Verdict::pass : Verdict::fail, {found}});
    } else {
      checks.push_back({subject, name, Verdict::inconclusive, {"there is no data"}});
    }
  };
  for (size_t i = 0; i < latency.size(); ++i) {
    const std::optional<Duration>& limit = latency.at(i);
    if (!limit) continue;
    const Duration found = measured.latency.percentile(percentiles.at(i).share);
    add(percentiles.at(i).name, measured.latency.count() > 0, found <= *limit,
        fmt::format("{}; the limit is {}", latency_text(found), format_duration(*limit)));
  }
  const auto add_count = [&](const char* name, std::optional<Allowance> limit,
                             std::optional<uint64_t> count) {
    if (!limit || !count) return;
    add(name, measured.total > 0 || !limit->allows(*count, 0), limit->allows(*count, measured.total),
        fmt::format("{} of {}; the limit is {}", *count, measured.total, limit->text()));
  };
  add_count("lost", lost, measured.lost);
  add_count("duplicated", duplicated, measured.duplicated);
  add_count("errors", errors, measured.errors);
  return checks;
}

}  // namespace weir::verdict

weir::Status weir::config::OptionType<weir::verdict::Allowance>::parse(const Node& node, Scope& /*scope*/,
                                                                       verdict::Allowance& target) {
  target.is_percentage = node.text.ends_with('%');
  const std::string_view digits =
      trim(std::string_view(node.text).substr(0, node.text.size() - (target.is_percentage ? 1 : 0)));
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), target.amount);
  const bool fits = target.is_percentage ? target.amount <= 100 : target.amount == std::floor(target.amount);
  if (error == std::errc{} && end == digits.end() && target.amount >= 0 && fits) return {};
  return node.error("expected a whole number, or a percentage such as 0.1%");
}
