#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "pipeline/captured_run.hpp"
#include "pipeline/handling.hpp"
#include "pipeline/services.hpp"

namespace weir::pipeline {

/// A captured run that is given its events in turns, and tells what came of each. Steps keep their state from
/// turn to turn. An event's time is what the steps that have no state spent on it.
class Replayer final : private Capture {
 public:
  /// `workers` must have one thread. `lane` is a test lane, and `store` has the flags.
  Replayer(Definition pipeline, Lane lane, state::Store& store, Workers& workers);

  /// What a window makes belongs to its first event, or if that was in an earlier turn to this turn's last.
  /// With `last`, windows are closed at the end. After that or a failure, it cannot be used again.
  Result<std::vector<Handling>> replay(std::span<const Row> events, bool last, const std::stop_token& cancel);

 private:
  class Feed;
  class Stopwatch;
  class Barrier;

  void output(std::string_view sink, const Row& row, std::optional<std::string_view> key) override;
  void dead_letter(Value letter) override;

  Definition instrumented(Definition pipeline, state::Store& store);
  Batch batch_of(std::span<const Row> events) const;
  Handling& handling_at(int64_t position);

  const Lane lane_;
  const bool names_sinks_;
  int64_t first_position_ = 0;
  std::vector<Handling> handlings_;
  Arena scratch_;

  std::mutex mutex_;  // for the rest
  std::condition_variable_any changed_;
  std::deque<Batch> waiting_;
  bool input_ended_ = false;
  bool turn_over_ = false;
  std::optional<Status> result_;
  Ack turn_;  // every batch on its way to the sinks holds a share
  std::jthread thread_;
};

}  // namespace weir::pipeline
