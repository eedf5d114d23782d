#pragma once

#include <mutex>

#include "state/incidents.hpp"
#include "tools/diagnose/chosen_traces.hpp"
#include "tools/diagnose/examiner.hpp"
#include "tools/diagnose/example_traces.hpp"
#include "tools/diagnose/ranking.hpp"

namespace weir::tools::diagnose {

/// What one batch held.
struct Arrival {
  Calls calls;
  std::vector<Reading> readings;
  std::vector<Line> lines;
  std::string partition;  ///< Its name, if the batch is from a partition that instances take turns at.
};

/// Holds recent calls, joins and examines the traces that matter, and ranks the causes. Any thread may use
/// it.
///
/// With finite inputs, what it does depends only on the order of the records and not on the clock.
class Analyser {
 public:
  explicit Analyser(const Settings& settings);

  // For the readers, which run outside its lock.
  Catalog& catalog() { return catalog_; }
  LogPatterns& patterns() { return patterns_; }

  void add(Arrival& arrival);
  /// Drops all that came from a partition, as whoever has it next reads its recent calls again.
  void revoke(std::string_view partition);

  /// For endless inputs, several times a second: looks at what has come.
  void catch_up();
  /// After the last record.
  void finish();

  /// Over its own windows and those of other instances.
  Diagnosis diagnose();
  void drop_unchanged_since(Instant when);

  /// The windows of partitions that have changed since the last call.
  std::vector<state::IncidentPart> changed_parts();
  /// Takes the state store's windows: all that it has, of which those without a document are unchanged.
  void set_stored_parts(std::span<const state::IncidentPart> parts);

 private:
  PartitionId partition_named(std::string_view name);
  void sweep(bool last);
  Ripeness ripeness_of(Trace& trace);
  void examine(Trace& trace, Ripeness ripeness);
  void warn_of_unused_inputs();
  void add_examples(Cause& cause);

  const Settings& settings_;
  const bool live_;
  Catalog catalog_;
  LogPatterns patterns_;

  std::mutex mutex_;
  Instant now_;
  Instant logs_aged_;
  Instant parts_taken_;
  std::vector<std::string> partitions_{""};
  Horizon horizon_;
  ChosenTraces traces_;
  LogStore logs_;
  bool logs_matched_ = false;
  HostMetrics metrics_;
  Paths paths_;
  Examiner examiner_;
  Tally tally_;
  ExampleTraces examples_{catalog_};
  std::map<Tally::Key, Window> stored_;
};

}  // namespace weir::tools::diagnose
