#pragma once

#include <vector>

#include "tools/diagnose/call_tree.hpp"
#include "tools/diagnose/finding.hpp"
#include "tools/diagnose/log_habits.hpp"
#include "tools/diagnose/log_store.hpp"
#include "tools/diagnose/timings.hpp"

namespace weir::tools::diagnose {

/// Looks at one trace at a time: finds the leaves of its graph, and learns from it what is usual.
class Examiner {
 public:
  Examiner(const Settings& settings, Catalog& catalog, const LogPatterns& patterns, Paths& paths);

  /// Both must last while the trace is looked at.
  void open(std::vector<Span>& spans, std::span<const Line> lines);

  /// Lines are compared only `with_logs`, as a trace that was picked for its trouble would bias their counts.
  std::vector<Finding> judge(bool with_logs);
  /// Services send their spans at different times. `learned` has a bit for each whose spans in this trace
  /// have been learned from, and the result has one for each that is here.
  uint64_t learn_times(uint64_t learned);
  void learn_logs();

  const CallTree& tree() const { return tree_; }
  Timings& timings() { return timings_; }

 private:
  using Index = CallTree::Index;

  struct Node {
    uint32_t own_us = 0;
    Index beside_idle = CallTree::none;  // the child with the most unexplained time around it
    bool retried = false;                // it, or an ancestor, failed and was tried again with success
    bool carries_failure = false;        // from below
    bool hidden = false;                 // a caller above it succeeded
    bool slow = false;
    bool detached = false;  // its parent did not wait for it
    bool skewed = false;    // a child's clock is off, so the order of the children is unknown
    PatternId last_line = LogPatterns::root;
  };

  bool is_detached(Index node);
  void measure(Index node);
  void place_lines(std::span<const Line> lines);
  Index node_of(const Line& line) const;
  std::span<const PatternId> patterns_of(Index node) const;
  bool is_transit(Index node) const;

  void mark_retries(std::span<const Index> children);
  void judge_failures();
  void blame(Index node);
  void judge_time(Index node);
  void judge_logs(Index node);

  Finding* add(Symptom symptom, Index node);
  PathId path_to(Index node);
  bool judges(Index node) const { return settings_.in_window(tree_.call(node).start_us); }
  bool learns_from(Index node) const { return !settings_.has_window() || !judges(node); }

  const Settings& settings_;
  Catalog& catalog_;
  const LogPatterns& patterns_;
  Paths& paths_;
  Timings timings_;
  LogHabits habits_;

  CallTree tree_;
  std::vector<Node> nodes_;
  std::vector<Index> matched_nodes_;  // sorted, and beside each its pattern
  std::vector<PatternId> matched_;
  std::vector<Finding> findings_;
};

}  // namespace weir::tools::diagnose
