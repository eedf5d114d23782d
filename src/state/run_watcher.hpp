#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "state/lease.hpp"
#include "state/runs.hpp"

namespace weir::state {

/// This process's view of one run. It is open only until a moment on the local monotonic clock, which news
/// from the store keeps pushing back, so an unreachable store ends it too. Once over it stays over.
class OpenRun {
 public:
  explicit OpenRun(const Run& run, Instant until)
      : id_(run.id), kind_(run.kind), opened_ms_(run.opened_ms), until_(until) {}

  const std::string& id() const { return id_; }
  const std::string& kind() const { return kind_; }
  int64_t opened_ms() const { return opened_ms_; }

  Run::State state() const;
  bool is_open() const { return state() == Run::State::open; }
  /// Why it was killed.
  std::string reason() const;

  /// Returns the state at the run's end, or `open` if `stop` came first.
  Run::State wait(const std::stop_token& stop) const;

 private:
  friend class RunWatcher;
  void update(const Run& run, Instant until);
  Run::State state_locked() const;

  const std::string id_;
  const std::string kind_;
  const int64_t opened_ms_;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  Instant until_;
  Run::State state_ = Run::State::open;
  std::string reason_;
};

/// Follows the store's runs for one process, on a thread of its own. This is the receiving end of the kill
/// switch. It asks the store only after a change, or twice a second while a run is open.
class RunWatcher {
 public:
  /// Called on the watcher's thread, so it should be quick. It must `report` before it returns if it takes
  /// part.
  using Listener = std::function<void(const std::shared_ptr<const OpenRun>&)>;
  /// Destroying it ends the calls.
  using Subscription = std::shared_ptr<void>;

  RunWatcher(Store& store, ProcessLease& lease);

  /// `listener` hears of the runs that are open now, and of each later one. It first waits a moment for
  /// the process to be registered, so that whoever opens a run afterwards waits for this listener.
  Subscription subscribe(Listener listener);

  /// Until this is called the process does not tell the store that it has seen a run, so that nobody takes
  /// it for one with no part to play. Call it once everything has subscribed.
  void begin();

  /// Reads the store now, and returns the run if it is open.
  Result<std::shared_ptr<const OpenRun>> join(const std::string& run);

  /// Tells the store how a pipeline or generator of this process is doing. After a failure it is told later.
  void report(const std::string& run, const Participant& participant);

  Store& store() { return store_; }

  /// Which of a mirror run's events are this process's to handle. Set it before anything subscribes.
  std::string affinity;

 private:
  struct Signal {
    std::mutex mutex;
    std::condition_variable_any changed;
    bool pending = false;
    void raise();
  };

  void watch(const std::stop_token& stop);
  Status refresh();
  Status send_reports();

  Store& store_;
  const ProcessLease& lease_;
  const std::shared_ptr<Signal> signal_ = std::make_shared<Signal>();  // the lease may outlive this
  std::mutex reports_mutex_;
  std::map<std::pair<std::string, std::string>, Participant> unsent_;  // by run and name
  std::mutex mutex_;  // for the rest; held while listeners are called
  std::list<Listener> listeners_;
  std::map<std::string, std::shared_ptr<OpenRun>> runs_;
  std::jthread thread_;
};

/// Keeps a run open for as long as its owner lives, and closes it at destruction.
class RunLease {
 public:
  static constexpr Duration length = std::chrono::seconds(5);

  /// `run` was opened with `open_run` for `length`.
  RunLease(Store& store, std::string run);

 private:
  std::jthread thread_;
};

}  // namespace weir::state
