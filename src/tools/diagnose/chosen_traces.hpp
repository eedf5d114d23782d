#pragma once

#include <deque>

#include "tools/diagnose/finding.hpp"
#include "tools/diagnose/horizon.hpp"
#include "tools/diagnose/settings.hpp"
#include "tools/diagnose/timings.hpp"

namespace weir::tools::diagnose {

/// How sure it is that no more of a trace will come.
enum class Ripeness : uint8_t { unseen, arriving, calls_complete, logs_complete };

struct Trace {
  uint64_t key;
  std::string id;
  PartitionId partition;
  bool sampled = false;  ///< Chosen whatever happened in it, so it may be learned from.
  bool failed = false;
  bool joined = false;  ///< With the calls that came before it was chosen.

  std::vector<Span> spans;
  int64_t start_us = INT64_MAX;
  uint64_t last_number = 0;  ///< Of its calls in the horizon.
  size_t lines = 0;
  Instant changed;

  Ripeness judged = Ripeness::unseen;  ///< Since it last changed.
  uint64_t services_learned = 0;       ///< As `Examiner::learn_times` keeps it.
  bool logs_learned = false;
  std::vector<Finding> findings;  ///< As they stand in the tally.

  size_t bytes() const {
    return 256 + (spans.capacity() * sizeof(Span)) + (findings.capacity() * sizeof(Finding));
  }
};

/// The traces that are worth joining: the failed, the slow, and a sample to learn from. Oldest first.
class ChosenTraces {
 public:
  explicit ChosenTraces(const Settings& settings);

  /// Calls `on_failed` with the first failed call of each trace.
  void choose_among(const Calls& calls, size_t site_count, FunctionRef<void(const Call&)> on_failed);
  /// Sets how slow a call must be for its trace to be chosen.
  void learn_limits(Timings& timings);

  /// Whether so much has come since the last `join` that it is time for another.
  bool is_join_due(const Horizon& horizon) const;
  /// Gives each trace the calls that it lacks.
  void join(const Horizon& horizon, Instant now);

  /// Gives up the traces that have left the horizon, and the oldest of the rest while it is short of room.
  void retire(const Horizon& horizon, FunctionRef<void(Trace&)> last_look);
  void forget(PartitionId partition);

  std::deque<Trace>& all() { return traces_; }
  /// Whether the budget has cost any trace some of its calls.
  bool cut_short() const { return cut_short_; }

 private:
  struct Threshold {
    uint32_t limit_us = 0;  // a call that takes this long is chosen
    uint32_t lessons = 0;   // calls that were chosen to learn from
  };

  bool has_failed(uint64_t trace) const { return failed_[0].contains(trace) || failed_[1].contains(trace); }
  bool note_failure(uint64_t trace, PartitionId partition);
  bool choose(uint64_t key, std::string_view id, const Call& call);
  void count_sampled();

  const Shares shares_;
  std::deque<Trace> traces_;
  ByHash<Trace*> by_key_;
  std::array<ByHash<PartitionId>, 2> failed_;  // the newer and the older
  std::vector<Threshold> thresholds_;          // by site

  const size_t steady_sample_;
  size_t sample_size_;  // from one join to the next
  size_t sampled_ = 0;
  unsigned sample_shift_ = 0;

  uint64_t joined_up_to_ = 0;
  size_t unjoined_ = 0;
  bool cut_short_ = false;
};

}  // namespace weir::tools::diagnose
