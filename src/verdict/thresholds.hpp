#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "config/options.hpp"
#include "metrics/histogram.hpp"
#include "verdict/verdict.hpp"

namespace weir::verdict {

struct Percentile {
  const char* name;
  double share;
};

inline constexpr std::array<Percentile, 6> percentiles{
    {{"p50", 0.5}, {"p90", 0.9}, {"p95", 0.95}, {"p99", 0.99}, {"p999", 0.999}, {"max", 1}}};

/// How many of something are allowed: a count, or a percentage such as `0.1%`.
struct Allowance {
  double amount = 0;
  bool is_percentage = false;

  bool allows(uint64_t count, uint64_t total) const;
  std::string text() const;
};

/// What was seen at one point. A count that makes no sense there is left out, and is not judged.
struct Measurements {
  metrics::Distribution latency;
  uint64_t total = 0;  ///< What percentages are of.
  std::optional<uint64_t> lost;
  std::optional<uint64_t> duplicated;
  std::optional<uint64_t> errors;
};

struct Thresholds {
  std::array<std::optional<Duration>, percentiles.size()> latency;
  std::optional<Allowance> lost;
  std::optional<Allowance> duplicated;
  std::optional<Allowance> errors;

  void declare(config::Options& options);

  /// These, and `others` where these say nothing.
  Thresholds falling_back_on(const Thresholds& others) const;

  /// One check for each threshold that applies. No data never passes.
  std::vector<Check> judge(const std::string& subject, const Measurements& measured) const;
};

}  // namespace weir::verdict

template <>
struct weir::config::OptionType<weir::verdict::Allowance> {
  static Shape shape() { return {"any"}; }
  static Status parse(const Node& node, Scope& scope, verdict::Allowance& target);
};
