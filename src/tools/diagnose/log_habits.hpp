#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <span>

#include "base/function_ref.hpp"
#include "tools/diagnose/finding.hpp"
#include "tools/diagnose/log_patterns.hpp"
#include "tools/diagnose/settings.hpp"

namespace weir::tools::diagnose {

/// Which patterns each operation logs, and in what share of its calls.
class LogHabits {
 public:
  using Report = FunctionRef<void(Symptom, PatternId, Rate baseline)>;

  LogHabits(const Settings& settings, const LogPatterns& patterns);

  /// `matched` holds, sorted, every pattern that the lines of one call match. Reports what is new and what
  /// is missing, or returns false if too little is known of the operation.
  bool compare(SiteId operation, std::span<const PatternId> matched, Report report) const;

  void learn(SiteId operation, std::span<const PatternId> matched);

 private:
  struct Habits {
    uint32_t calls = 0;
    uint32_t surprises = 0;
    boost::unordered_flat_map<PatternId, uint32_t> counts;

    uint32_t count(PatternId pattern) const;
  };

  bool is_surprising(SiteId operation, std::span<const PatternId> matched) const;

  const LogPatterns& patterns_;
  const bool trusts_all_;
  size_t room_;  // for counts
  std::map<SiteId, Habits> operations_;
};

}  // namespace weir::tools::diagnose
