#include "record/ack.hpp"

#include <atomic>
#include <mutex>

namespace weir {

struct Ack::Waiter {
  explicit Waiter(Listener given) : listener(std::move(given)) {}
  ~Waiter() { listener({!failed, std::move(rejections)}); }

  Listener listener;
  std::atomic<bool> failed = false;
  std::mutex mutex;
  std::vector<Rejection> rejections;
};

Ack::Ack(Listener listener) : waiting_{std::make_shared<Waiter>(std::move(listener))} {}

Ack& Ack::operator=(Ack&& other) noexcept {
  fail();
  waiting_.swap(other.waiting_);
  return *this;
}

Ack Ack::share() const {
  Ack shared;
  shared.waiting_ = waiting_;
  return shared;
}

void Ack::merge(Ack other) {
  for (auto& waiter : other.waiting_) {
    // Shares of one batch tend to arrive together.
    if (waiting_.empty() || waiting_.back() != waiter) waiting_.push_back(std::move(waiter));
  }
  other.settle();
}

void Ack::report(const Rejection& rejection) const {
  for (const auto& waiter : waiting_) {
    const std::scoped_lock lock(waiter->mutex);
    waiter->rejections.push_back(rejection);
  }
}

void Ack::fail() noexcept {
  for (const auto& waiter : waiting_) waiter->failed = true;
  waiting_.clear();
}

}  // namespace weir
