#pragma once

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/clock.hpp"

namespace weir::pipeline {

using Task = std::move_only_function<void()>;

/// The cores that this process may use, after its affinity and its container's quota.
size_t usable_cores();

/// The CPU threads that all pipelines of a process share. Tasks must not block.
class Workers {
 public:
  explicit Workers(size_t threads);
  /// Tasks that have not started are dropped.
  ~Workers();

  void post(Task task);
  void post_at(Instant when, Task task);
  size_t size() const { return threads_.size(); }

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> ready_;
  std::multimap<Instant, Task> timed_;
  bool closing_ = false;
  std::vector<pthread_t> threads_;
};

/// One owner's tasks, so that it can make sure that none runs after it is gone.
class TaskGroup {
 public:
  explicit TaskGroup(Workers& workers) : workers_(workers) {}
  ~TaskGroup() { close(); }

  void post(Task task) { workers_.post(guarded(std::move(task))); }
  void post_at(Instant when, Task task) { workers_.post_at(when, guarded(std::move(task))); }

  /// Waits for the tasks that are running. The others, and any posted later, do nothing.
  void close();

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable idle;
    size_t running = 0;
    bool closed = false;
  };

  Task guarded(Task task);

  Workers& workers_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace weir::pipeline
