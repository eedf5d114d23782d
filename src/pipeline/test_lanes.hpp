#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "pipeline/definition.hpp"
#include "pipeline/services.hpp"
#include "record/error_log.hpp"
#include "state/run_watcher.hpp"

namespace weir::pipeline {

class Pipeline;

/// The test lanes of one production pipeline. Each is a `Pipeline` of its own, on the twins, which lives
/// while its run is open. Nothing here ever blocks or fails production.
class TestLanes {
 public:
  TestLanes(std::shared_ptr<const Definition> definition, const Services& services,
            const metrics::Scope& source_metrics);
  /// Gives open lanes a moment to drain.
  ~TestLanes();

  /// Starts to follow the runs.
  void start();

  /// For test records that arrive on the production source. They wait for a lane that is being opened, as
  /// after a reload, and are counted as discarded if their lane is not running, or is full.
  bool admits(const Lane& lane, size_t records);
  void push(Batch batch, size_t first_step = 0);
  bool is_full(const Lane& lane);

 private:
  struct TestLane {
    std::shared_ptr<const state::OpenRun> run;
    std::shared_ptr<Pipeline> pipeline;  // while it takes records
    bool opening = true;
    std::vector<std::pair<Batch, size_t>> waiting;  // for it to open, each with its first step
    size_t waiting_bytes = 0;
    bool over = false;
    std::jthread thread;
  };

  void announce_twins();
  void add(const std::shared_ptr<const state::OpenRun>& run);
  Status serve(TestLane& lane, const std::stop_token& stop);
  void report(const TestLane& lane, state::Participant::State state, std::string detail = {}) const;
  void end_opening(TestLane& lane, const std::shared_ptr<Pipeline>& pipeline);
  /// Call it with the lock held. The error says why the lane takes no records.
  std::expected<TestLane*, std::string> find(const Lane& lane);
  void discard(size_t records, const Lane& lane, std::string_view why);

  const std::shared_ptr<const Definition> definition_;
  const Services& services_;
  const metrics::Scope source_metrics_;
  log::Throttle throttle_;
  std::vector<metrics::Gauge*> announced_;
  std::mutex mutex_;  // for the list, and all of a lane but its `run` and `thread`
  std::list<TestLane> lanes_;
  state::RunWatcher::Subscription subscription_;
};

}  // namespace weir::pipeline
