#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <utility>
#include <vector>

#include "base/clock.hpp"

namespace weir::pipeline {

/// The bytes on their way through one lane, in accounts ordered from the source to the sinks. Taking never
/// blocks, so a batch of any size gets through; it is the source that waits until there is room again.
class Budget {
 public:
  /// The first account: batches that no worker has started on.
  static constexpr size_t unstarted = 0;

  class Lease {
   public:
    Lease() = default;
    Lease(Budget& budget, size_t account, size_t bytes) : budget_(&budget) { set(account, bytes); }
    Lease(Lease&& other) noexcept { *this = std::move(other); }
    Lease& operator=(Lease&& other) noexcept {
      std::swap(budget_, other.budget_);
      std::swap(account_, other.account_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Lease() {
      if (budget_ != nullptr) set(account_, 0);
    }

    void set(size_t account, size_t bytes);

   private:
    Budget* budget_ = nullptr;
    size_t account_ = 0;
    size_t bytes_ = 0;
  };

  /// `on_release` is called, with no lock held, whenever bytes are given back.
  Budget(size_t limit_bytes, size_t read_ahead_bytes, size_t accounts, std::function<void()> on_release)
      : limit_(limit_bytes),
        read_ahead_(read_ahead_bytes),
        accounts_(accounts),
        on_release_(std::move(on_release)) {}

  /// Whether less than the limit is in use. A caller that can wait is also held back while the workers have
  /// enough before them, so that what it reads is still in the cache when they get to it.
  bool wait_for_room(Duration timeout, const std::stop_token& stop);

  size_t limit() const { return limit_; }
  /// The bytes in this account and all after it.
  size_t used_from(size_t account) const;

 private:
  // A waiting source sleeps on until there is room for a burst of reads.
  bool worth_waking() const {
    return used_ <= limit_ / 2 + limit_ / 4 && accounts_[unstarted] <= read_ahead_ / 2;
  }

  const size_t limit_;
  const size_t read_ahead_;
  mutable std::mutex mutex_;
  std::condition_variable_any room_;
  std::vector<size_t> accounts_;
  size_t used_ = 0;
  size_t waiting_ = 0;
  std::function<void()> on_release_;
};

}  // namespace weir::pipeline
