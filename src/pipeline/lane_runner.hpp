#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <stop_token>

#include "pipeline/cpu_meter.hpp"
#include "pipeline/router.hpp"
#include "pipeline/step_runner.hpp"

namespace weir::pipeline {

/// Carries the batches of one lane through a pipeline's steps to its sinks.
///
/// Keyed steps cut the way into stages. Within a stage, batches are worked on by all cores at once, while a
/// queue keeps their places. Whichever worker completes the front of that queue hands the finished batches,
/// in order, to the keyed step that ends the stage, or from the last stage to the sinks.
class LaneRunner {
 public:
  /// `on_failure` is called once, on any thread, if the lane stops by itself.
  LaneRunner(const Definition& pipeline, const Services& services, Lane lane, Publishing publishing,
             std::function<void(const Error&)> on_failure);
  /// Drops what is in flight, which fails its acknowledgements, and aborts the sinks' open units.
  ~LaneRunner();

  /// Opens the steps and the sinks. Nothing else may be called if it fails. `to_test_lane` takes the copies
  /// that a step makes for a test lane, and the step at which they are to enter it.
  Status open(const std::function<void(Batch, size_t)>& to_test_lane);

  bool wait_for_room(Duration timeout, const std::stop_token& stop) {
    return budget_.wait_for_room(timeout, stop);
  }
  void push(Batch batch, size_t first_step = 0);
  void revoke(std::string_view origin);

  /// After the last `push`: flushes the steps, waits until everything is written, and commits. Units that
  /// stand for the whole output are committed only if the input was `complete`.
  Status finish(bool complete);

  /// From any thread: takes no further step and breaks off the writes under way, without waiting for either.
  void halt();
  /// Halts, and waits until nothing runs any more.
  void stop();

  bool failed() const { return halt_.stop_requested(); }

 private:
  struct Work {
    enum class Kind : uint8_t { batch, timer, revoke, flush };
    enum class State : uint8_t { running, parked, done };

    Kind kind = Kind::batch;
    State state = State::running;
    Batch batch;
    Budget::Lease lease;
    size_t step = 0;  // the next one
    Receipt receipt;
    bool numbered = false;          // whether `receipt.first_record` is set
    bool continues = false;         // whether it holds the postponed rows of the work before it
    std::shared_ptr<Batch> keeper;  // of the memory that those rows point into
    size_t postponing_step = 0;
    std::vector<Addressed> parcels;
    std::string origin;  // to revoke
  };
  using Place = std::list<Work>::iterator;

  struct Stage {
    size_t number;
    size_t first_step;
    size_t end_step;  // the keyed step, or one past the last step
    std::list<Work> queue;
    bool handing_on = false;
    // These belong to the worker that is handing on.
    uint64_t last_first_record = 0;
    std::optional<Instant> timer;

    size_t account() const { return number + 1; }
  };

  void enter(Stage& stage, Work work);
  void signal(Stage& stage, Work::Kind kind, std::string origin = {});
  void post(Task task);
  void start(Stage& stage, Place work);
  bool may_start(const Stage& stage, Place work) const;
  void wake_parked();
  void decode(Batch& batch);
  void tap(std::string_view component, const Batch& batch) const;
  void advance(Stage& stage, Place work);
  void suspend(Stage& stage, Place work);
  void after_step(Stage& stage, Place work, const StepRunner::Entry& entry);
  void encode(Work& work);
  void hand_on(Stage& stage);
  void number(Stage& stage, Work& work);
  void to_keyed_step(Stage& stage, Work work);
  void to_sinks(Work work);
  void fail(const Error& error);

  size_t sinks_account() const { return pipeline_.steps.size() + 2; }

  const Definition& pipeline_;
  const Services& services_;
  const Lane lane_;
  const std::function<void(const Error&)> on_failure_;
  const bool clock_runs_;  // for keyed steps
  Contexts contexts_;
  metrics::Counter& received_;
  metrics::Counter& bytes_;
  CpuMeter cpu_;

  const Ages ages_;

  std::stop_source halt_;
  std::atomic<size_t> parked_ = 0;
  TaskGroup tasks_;
  Budget budget_;

  std::mutex mutex_;  // for the queues and the two fields below
  std::condition_variable_any flushed_changed_;
  bool flushed_ = false;
  std::optional<Error> failure_;

  std::deque<StepRunner> steps_;
  Rejections rejections_;
  Router router_;
  std::deque<Stage> stages_;
};

}  // namespace weir::pipeline
