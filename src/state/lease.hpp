#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "state/processes.hpp"

namespace weir::state {

/// This process's presence in the store. A thread of its own renews the lease with a metric snapshot every
/// second and at destruction, and polls the change counter every 50 ms. It outlasts an outage, which it logs
/// once. The store and the registry must outlive it.
class ProcessLease {
 public:
  ProcessLease(Store& store, ProcessInfo info, const metrics::Registry& registry);

  const std::string& id() const { return process_.id; }

  /// Replaces what the store says of this process, from the next renewal on.
  void describe(ProcessInfo info);

  /// `listener` is called on the lease's thread, at the next poll and whenever the counter has moved.
  void subscribe(std::function<void()> listener);

  /// Whether other processes can see this one yet. That happens in the background.
  bool is_registered() const { return registered_; }

 private:
  void run(const std::stop_token& stop);
  Status poll();
  Status renew();
  void report(const Status& status);

  Store& store_;
  const metrics::Registry& registry_;
  Process process_;
  Instant renew_at_;
  Instant prune_at_;
  bool in_outage_ = false;

  std::mutex mutex_;  // guards the next three
  std::optional<ProcessInfo> new_info_;
  std::vector<std::function<void()>> listeners_;
  std::optional<int64_t> counter_;

  std::atomic<bool> registered_ = false;
  std::jthread thread_;  // last, so that it ends before the rest is destroyed
};

}  // namespace weir::state
