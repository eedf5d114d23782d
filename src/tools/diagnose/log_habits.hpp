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
///
/// Shares drift with the traffic, as more requests take one branch and fewer another. A fault makes a call
/// take a course that healthy ones do not, so each report says whether the call's course is `familiar`.
class LogHabits {
 public:
  using Report = FunctionRef<void(Symptom, PatternId, Rate baseline, bool familiar)>;

  LogHabits(const Settings& settings, const LogPatterns& patterns);

  /// `matched` holds, sorted, every pattern that the lines of one call match. Reports what is new and what
  /// is missing, or returns false if too little is known of the operation.
  bool compare(SiteId operation, std::span<const PatternId> matched, Report report) const;

  void learn(SiteId operation, std::span<const PatternId> matched, bool near_window);

 private:
  struct Sample {
    std::vector<PatternId> matched;
    uint64_t statements = 0;  // a hash of those that are not values, however rare
    uint64_t course = 0;
    bool familiar = true;
  };

  struct Habits {
    uint32_t calls = 0;
    uint32_t far_from_window = 0;  // of the calls
    uint32_t surprises = 0;
    boost::unordered_flat_map<PatternId, uint32_t> counts;

    std::vector<Sample> samples;    // of calls
    std::vector<PatternId> steady;  // sorted: those that tell one course from another
    uint32_t stale_calls = 0;       // learned since these and the courses were worked out

    uint32_t count(PatternId pattern) const;
    uint64_t course_of(std::span<const PatternId> matched) const;
    size_t alike(uint64_t course) const;
    bool is_familiar(uint64_t course) const;
    bool has_seen(std::span<const PatternId> matched) const;
    /// How many samples lack the pattern on a course that is not familiar.
    Rate strays_without(PatternId pattern) const;
  };

  uint64_t statements_of(std::span<const PatternId> matched) const;
  const Sample* find_fuller(const Habits& habits, std::span<const PatternId> matched) const;
  void add_sample(Habits& habits, std::span<const PatternId> matched);

  bool is_surprising(SiteId operation, std::span<const PatternId> matched) const;

  const LogPatterns& patterns_;
  const bool trusts_all_;
  size_t room_;         // for counts
  size_t sample_room_;  // for the patterns of samples
  std::map<SiteId, Habits> operations_;
};

}  // namespace weir::tools::diagnose
