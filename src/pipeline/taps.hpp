#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "pipeline/services.hpp"
#include "state/taps.hpp"

namespace weir::pipeline {

/// Serves the store's taps on this process's pipelines, from a thread of its own. With no tap on, it costs a
/// batch one load.
class Taps {
 public:
  Taps(state::Store& store, std::shared_ptr<ProductionPipelines> pipelines);

  /// Looks for new taps.
  void wake();

  /// The rows that have just left a component. Any thread may call it.
  void offer(std::string_view pipeline, std::string_view component, const Batch& batch) {
    if (any_.load(std::memory_order_relaxed)) [[unlikely]]
      sample(pipeline, component, batch);
  }

 private:
  struct Served {
    state::Tap tap;
    double allowance = 0;  // records that it may still take
    Instant refilled;
    size_t waiting_bytes = 0;
    std::vector<state::TapMessage> waiting;
  };

  void sample(std::string_view pipeline, std::string_view component, const Batch& batch);
  void serve(const std::stop_token& stop);
  Status refresh();
  void attach(state::Tap tap);

  state::Store& store_;
  const std::shared_ptr<ProductionPipelines> pipelines_;
  std::atomic<bool> any_ = false;
  std::mutex mutex_;
  std::condition_variable_any woken_;
  bool pending_ = false;
  std::map<std::string, Served> served_;
  std::jthread thread_;
};

}  // namespace weir::pipeline
