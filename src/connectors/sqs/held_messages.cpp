#include "connectors/sqs/held_messages.hpp"

#include <atomic>
#include <ranges>

#include "base/backoff.hpp"

namespace weir::connectors {
namespace {

constexpr size_t deleted_in_a_round = 4 * HeldMessages::calls_at_once * Queue::most_in_a_call;

// So that one call that fails is made up for in time.
constexpr int hidings_in_a_period = 3;

}  // namespace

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

bool HeldMessages::await_upkeep(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  return caught_up_.wait(lock, stop, [&] {
    const bool hiding_lags =
        hiding_since_ && Clock::system().now() - *hiding_since_ > hidden_for_ / hidings_in_a_period;
    return to_delete_.size() < deleted_in_a_round && !hiding_lags;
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
  Receipts left(std::from_range, to_delete_);
  for (int i = 0; i < most_tries; ++i) left = delete_all(left, deadline);
  hide_all(to_give_back_, Duration::zero(), deadline);
}

void HeldMessages::keep_hidden(const std::stop_token& stop) {
  for (Instant last = Clock::system().now();
       sleep_for(last + (hidden_for_ / hidings_in_a_period) - Clock::system().now(), stop);) {
    std::unique_lock lock(mutex_);
    const Receipts all(held_.begin(), held_.end());
    hiding_since_ = last = Clock::system().now();
    lock.unlock();
    hide_all(hide_all(all, hidden_for_, stop), hidden_for_, stop);
    lock.lock();
    hiding_since_.reset();
    caught_up_.notify_all();
  }
}

void HeldMessages::keep_deleting(const std::stop_token& stop) {
  Backoff backoff;
  std::unique_lock lock(mutex_);
  while (deletable_.wait(lock, stop, [&] { return !to_delete_.empty(); }) && !stop.stop_requested()) {
    const Receipts some(std::from_range, to_delete_ | std::views::take(deleted_in_a_round));
    to_delete_.erase(to_delete_.begin(), to_delete_.begin() + std::ssize(some));
    for (const std::string& receipt : some) held_.erase(receipt);
    caught_up_.notify_all();
    lock.unlock();
    const Receipts again = delete_all(some, stop);
    lock.lock();
    held_.insert_range(again);
    to_delete_.append_range(again);
    lock.unlock();
    again.empty() ? backoff.reset() : static_cast<void>(sleep_for(backoff.next(), stop));
    lock.lock();
  }
}

HeldMessages::Receipts HeldMessages::delete_all(const Receipts& receipts, const std::stop_token& stop) {
  return in_calls(receipts, [&](auto some) { return queue_.remove(some, stop); }, stop);
}

HeldMessages::Receipts HeldMessages::hide_all(const Receipts& receipts, Duration time,
                                              const std::stop_token& stop) {
  return in_calls(receipts, [&](auto some) { return queue_.hide(some, time, stop); }, stop);
}

HeldMessages::Receipts HeldMessages::in_one_call(std::span<const std::string> some, Call call,
                                                 const std::stop_token& stop) {
  const Queue::Failures failures = stop.stop_requested() ? unavailable("stopped") : call(some);
  if (!failures) {
    if (!stop.stop_requested()) errors_.report(failures.error());
    return failures.error().kind == ErrorKind::unavailable ? Receipts(std::from_range, some) : Receipts();
  }
  // A receipt that is refused for good is that of a message which has just been deleted, or will come again.
  Receipts again;
  for (const FailedEntry& failure : *failures) {
    if (!failure.lasting) again.push_back(some[failure.index]);
  }
  return again;
}

HeldMessages::Receipts HeldMessages::in_calls(const Receipts& receipts, Call call,
                                              const std::stop_token& stop) {
  const auto chunks = std::views::chunk(receipts, Queue::most_in_a_call);
  std::vector<Receipts> again(chunks.size());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> callers(std::min(calls_at_once, again.size()));
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (size_t at = 0; (at = next++) < again.size();)
        again[at] = in_one_call(chunks[static_cast<ptrdiff_t>(at)], call, stop);
    });
  }
  callers.clear();
  return {std::from_range, std::views::join(again)};
}

}  // namespace weir::connectors
