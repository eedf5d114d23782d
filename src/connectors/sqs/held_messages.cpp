#include "connectors/sqs/held_messages.hpp"

#include <ranges>

#include "base/backoff.hpp"

namespace weir::connectors {

HeldMessages::HeldMessages(Queue& queue, Duration hidden_for, const Context& context)
    : queue_(queue), hidden_for_(hidden_for), errors_(context) {}

Ack HeldMessages::hold(std::vector<std::string> receipts) {
  {
    const std::scoped_lock lock(mutex_);
    held_.insert_range(receipts);
  }
  return lifeline_.ack([this, receipts = std::move(receipts)](const Outcome& outcome) {
    const std::scoped_lock lock(mutex_);
    if (outcome.settled) {
      to_delete_.append_range(receipts);
      deletable_.notify_one();
      return;
    }
    for (const std::string& receipt : receipts) held_.erase(receipt);
    if (giving_back_) to_give_back_.append_range(receipts);
  });
}

void HeldMessages::start_giving_back() {
  const std::scoped_lock lock(mutex_);
  giving_back_ = true;
}

void HeldMessages::close(const std::stop_token& deadline) {
  hiding_ = {};
  deleting_ = {};
  constexpr int most_tries = 3;
  for (int i = 0; i < most_tries; ++i) to_delete_ = delete_all(to_delete_, deadline);
  hide_all(to_give_back_, Duration::zero(), deadline);
}

// Three times in each period, so that one call that fails is made up for in time.
void HeldMessages::keep_hidden(const std::stop_token& stop) {
  while (sleep_for(hidden_for_ / 3, stop)) {
    std::unique_lock lock(mutex_);
    const Receipts all(held_.begin(), held_.end());
    lock.unlock();
    hide_all(hide_all(all, hidden_for_, stop), hidden_for_, stop);
  }
}

void HeldMessages::keep_deleting(const std::stop_token& stop) {
  Backoff backoff;
  std::unique_lock lock(mutex_);
  while (deletable_.wait(lock, stop, [&] { return !to_delete_.empty(); }) && !stop.stop_requested()) {
    const Receipts some = std::exchange(to_delete_, {});
    for (const std::string& receipt : some) held_.erase(receipt);
    lock.unlock();
    const Receipts again = delete_all(some, stop);
    again.empty() ? backoff.reset() : static_cast<void>(sleep_for(backoff.next(), stop));
    lock.lock();
    to_delete_.append_range(again);
  }
}

HeldMessages::Receipts HeldMessages::delete_all(const Receipts& receipts, const std::stop_token& stop) {
  return in_calls(receipts, [&](auto some) { return queue_.remove(some, stop); }, stop);
}

HeldMessages::Receipts HeldMessages::hide_all(const Receipts& receipts, Duration time,
                                              const std::stop_token& stop) {
  return in_calls(receipts, [&](auto some) { return queue_.hide(some, time, stop); }, stop);
}

HeldMessages::Receipts HeldMessages::in_calls(const Receipts& receipts, Call call,
                                              const std::stop_token& stop) {
  Receipts again;
  for (const auto chunk : std::views::chunk(receipts, Queue::most_in_a_call)) {
    const std::span<const std::string> some(chunk);
    const Queue::Failures failures = stop.stop_requested() ? unavailable("stopped") : call(some);
    if (!failures) {
      if (!stop.stop_requested()) errors_.report(failures.error());
      if (failures.error().kind == ErrorKind::unavailable) again.append_range(some);
      continue;
    }
    // A receipt that is refused for good is that of a message which has just been deleted, or will come
    // again.
    for (const FailedEntry& failure : *failures) {
      if (!failure.lasting) again.push_back(some[failure.index]);
    }
  }
  return again;
}

}  // namespace weir::connectors
