#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "tools/diagnose/finding.hpp"
#include "tools/diagnose/settings.hpp"

namespace weir::tools::diagnose {

/// The findings with one key, merged.
struct Count {
  static constexpr size_t most_examples = 3;

  int64_t hits = 0;
  int64_t traces = 0;
  // Sums over the hits.
  double took_ms = 0;
  double usual_ms = 0;
  double surprise = 0;
  int64_t first_us = INT64_MAX;
  int64_t last_us = 0;
  Rate baseline;
  NameId line = 0;
  std::vector<std::string>
      examples;  ///< The lowest trace ids, so that the order of counting does not matter.

  void add_example(std::string_view trace);
  void merge(const Count& other);
};

/// What one partition had in one span of event time. Windows add up.
struct Window {
  /// The start of the window that has all that is outside `since` and `until`.
  static constexpr int64_t baseline = -1;

  int64_t start_us = 0;
  std::vector<uint32_t> calls;  ///< By site.
  uint64_t failed_traces = 0;
  std::map<FindingKey, Count> counts;
  Instant changed;

  uint64_t total_calls() const;
  void merge(const Window& other);
};

/// The merged graphs of all examined traces, by partition and window.
class Tally {
 public:
  using Key = std::pair<int64_t, PartitionId>;

  explicit Tally(const Settings& settings);

  /// Windows that change from here on are marked with this.
  void set_clock(Instant now) { now_ = now; }

  void count_calls(std::span<const Call> calls, PartitionId partition, size_t site_count);
  void count_failed_trace(const Call& call) { ++window_at(call.start_us, call.partition).failed_traces; }

  /// Short of room, it makes `finding` less detailed, so that `retract` finds it again.
  void add(Finding& finding, PartitionId partition, std::string_view trace);
  void retract(const Finding& finding, PartitionId partition, std::string_view trace);

  /// Keeps to the budget: an endless run drops the windows that changed longest ago, and a finite one makes
  /// them all wider.
  void trim();
  void drop_unchanged_since(Instant when);
  void forget(PartitionId partition);

  const std::map<Key, Window>& windows() const { return windows_; }

 private:
  int64_t start_of(int64_t time_us) const;
  std::pair<int64_t, int64_t> period_of(int64_t time_us) const;
  Window& window_at(int64_t time_us, PartitionId partition);
  size_t recount();
  void widen();

  const Settings& settings_;
  const size_t most_counts_;
  int64_t width_us_ = 10'000'000;
  std::map<Key, Window> windows_;
  size_t counts_ = 0;
  Instant now_;
};

}  // namespace weir::tools::diagnose
