#include "pipeline/workers.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <system_error>
#include <utility>

namespace weir::pipeline {

size_t usable_cores() {
  cpu_set_t allowed;
  size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  size_t quota = 0;
  size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return std::max<size_t>(cores, 1);
}

Workers::Workers(size_t threads) {
  // Recursive jq functions run on this stack. Only the pages that are touched take memory.
  constexpr size_t stack_bytes = size_t{256} << 20;
  constexpr size_t smallest_stack_bytes = size_t{8} << 20;
  const auto start = [](void* self) -> void* {
    pthread_setname_np(pthread_self(), "weir-worker");
    static_cast<Workers*>(self)->work();
    return nullptr;
  };
  for (size_t stack = stack_bytes; threads_.size() < threads;) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack);
    pthread_t thread{};
    const int error = pthread_create(&thread, &attributes, start, this);
    pthread_attr_destroy(&attributes);
    if (error == 0) {
      threads_.push_back(thread);
    } else if (stack > smallest_stack_bytes) {
      stack /= 2;  // the address space is capped
    } else if (threads_.empty()) {
      throw std::system_error(error, std::generic_category(), "cannot start a worker thread");
    } else {
      break;
    }
  }
}

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
}

void Workers::post(Task task) {
  {
    const std::scoped_lock lock(mutex_);
    ready_.push_back(std::move(task));
  }
  wake_.notify_one();
}

void Workers::post_at(Instant when, Task task) {
  {
    const std::scoped_lock lock(mutex_);
    timed_.emplace(when, std::move(task));
  }
  wake_.notify_all();  // whoever stays idle must know of it
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    Task task;
    if (!timed_.empty() && timed_.begin()->first <= std::chrono::steady_clock::now()) {
      task = std::move(timed_.extract(timed_.begin()).mapped());
    } else if (!ready_.empty()) {
      task = std::move(ready_.front());
      ready_.pop_front();
    } else if (timed_.empty()) {
      wake_.wait(lock);
      continue;
    } else {
      const Instant next = timed_.begin()->first;
      wake_.wait_until(lock, next);
      continue;
    }
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

Task TaskGroup::guarded(Task task) {
  return [state = state_, task = std::move(task)] mutable {
    {
      const std::scoped_lock lock(state->mutex);
      if (state->closed) return;
      ++state->running;
    }
    std::exchange(task, nullptr)();
    const std::scoped_lock lock(state->mutex);
    if (--state->running == 0 && state->closed) state->idle.notify_all();
  };
}

void TaskGroup::close() {
  std::unique_lock lock(state_->mutex);
  state_->closed = true;
  state_->idle.wait(lock, [&] { return state_->running == 0; });
}

}  // namespace weir::pipeline
