#pragma once

#include <atomic>
#include <ctime>

#include "base/clock.hpp"
#include "metrics/registry.hpp"

namespace weir::pipeline {

/// Counts the CPU time of tasks, from any thread. Reading that clock is a system call, so of tasks that
/// follow each other closely only some are timed, and stand for those between.
class CpuMeter {
 public:
  explicit CpuMeter(metrics::Counter& nanoseconds) : nanoseconds_(nanoseconds) {}

  void run(auto& task) {
    // A prime, so that tasks that come in a fixed pattern all get their turn.
    constexpr uint64_t most_stood_for = 7;
    constexpr Duration close = std::chrono::microseconds(500);
    const Instant now = Clock::system().now();
    const bool follows_closely = now - last_start_.exchange(now, std::memory_order_relaxed) < close;
    if (follows_closely && close_tasks_.fetch_add(1, std::memory_order_relaxed) % most_stood_for != 0) {
      task();
      return;
    }
    const uint64_t before = thread_cpu_ns();
    task();
    nanoseconds_.add((thread_cpu_ns() - before) * (follows_closely ? most_stood_for : 1));
  }

 private:
  static uint64_t thread_cpu_ns() {
    timespec used{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (used.tv_sec * 1'000'000'000) + used.tv_nsec;
  }

  metrics::Counter& nanoseconds_;
  std::atomic<Instant> last_start_;
  std::atomic<uint64_t> close_tasks_ = 0;
};

}  // namespace weir::pipeline
