#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "state/processes.hpp"

namespace weir::server {

/// The metrics of one component of a pipeline's lane, over all the processes that run it.
struct Flow {
  uint64_t records = 0;  ///< That it has received as a source, passed as a step, or delivered as a sink.
  uint64_t filtered = 0;
  uint64_t errors = 0;  ///< Failed calls and rejected records.
  int64_t lag = 0;
  // Over the last second or so.
  double rate = 0;
  double error_rate = 0;
  metrics::Distribution latency;

  void merge(const Flow& other);
};

/// By component.
using LaneFlows = std::map<std::string, Flow>;

/// A lane as a whole: the source's records, and the errors and latencies of all.
Flow whole_of(const LaneFlows& lane);

struct PipelineView {
  struct Place {
    std::string host;
    int64_t pid = 0;
  };

  std::string outline;                     ///< JSON; see docs/state.md. Empty if no process has told it.
  std::string process;                     ///< The id of one that runs it, or that ran it last.
  std::vector<Place> places;               ///< Empty unless it is running.
  bool has_rates = false;                  ///< They take two snapshots.
  std::map<std::string, LaneFlows> lanes;  ///< By run, which is empty for production.
};

/// Reads the processes' snapshots every second, on a thread of its own, so that there are rates and a little
/// history as soon as somebody looks. Any thread may ask it.
class Monitor {
 public:
  struct Moment {
    int64_t time_ms = 0;
    double rate = 0;
    double error_rate = 0;
    int64_t lag = 0;
    double p99_ms = 0;  ///< Not a number if nothing was delivered.
  };

  explicit Monitor(state::Store& store);

  /// By name: those that are running, and the last run of those that have stopped within the hour.
  Result<std::map<std::string, PipelineView>> pipelines();

  /// The last five minutes, oldest first.
  std::vector<Moment> history(const std::string& pipeline, const std::string& run);

 private:
  struct Followed {
    state::Process process;
    metrics::Snapshot gained;  // between its last two snapshots
    double seconds = 1;
  };

  Result<std::map<std::string, PipelineView>> running();
  void remember(const std::map<std::string, PipelineView>& pipelines);

  state::Store& store_;
  std::mutex mutex_;
  std::map<std::string, Followed> followed_;
  std::map<std::pair<std::string, std::string>, std::deque<Moment>> history_;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace weir::server
