#pragma once

#include <condition_variable>
#include <deque>
#include <set>
#include <thread>

#include "connectors/ingest/lifeline.hpp"
#include "connectors/sqs/queue.hpp"
#include "record/error_log.hpp"

namespace weir::connectors {

/// The messages that were received and are not yet settled. It keeps them hidden from other consumers,
/// however long they wait, and deletes each once it is settled. Any thread may use it.
class HeldMessages {
 public:
  /// A call carries ten messages at most, so one at a time would be bound by the round trip.
  static constexpr size_t calls_at_once = 4;

  HeldMessages(Queue& queue, Duration hidden_for, const Context& context);

  /// If the acknowledgement fails, the messages come again when their time is up.
  Ack hold(std::vector<std::string> receipts);

  /// Waits while deleting or hiding lags. More messages would only come back in their turn, and add to the
  /// lag without end. False if `stop` came first.
  bool await_upkeep(const std::stop_token& stop);

  /// From now on a message that fails goes back to the queue at once.
  void start_giving_back();
  /// After the last acknowledgement: sends what is left to send.
  void close(const std::stop_token& deadline);

 private:
  using Receipts = std::vector<std::string>;
  using Call = FunctionRef<Queue::Failures(std::span<const std::string>)>;

  void keep_hidden(const std::stop_token& stop);
  void keep_deleting(const std::stop_token& stop);
  Receipts delete_all(const Receipts& receipts, const std::stop_token& stop);
  Receipts hide_all(const Receipts& receipts, Duration time, const std::stop_token& stop);
  /// Both return those that are worth another try.
  Receipts in_one_call(std::span<const std::string> some, Call call, const std::stop_token& stop);
  Receipts in_calls(const Receipts& receipts, Call call, const std::stop_token& stop);

  Queue& queue_;
  const Duration hidden_for_;
  ErrorLog errors_;

  std::mutex mutex_;
  std::condition_variable_any deletable_;
  std::condition_variable_any caught_up_;
  std::set<std::string> held_;  // also while they wait to be deleted
  std::deque<std::string> to_delete_;
  std::optional<Instant> hiding_since_;
  Receipts to_give_back_;
  bool giving_back_ = false;

  std::jthread hiding_{[this](const std::stop_token& stop) { keep_hidden(stop); }};
  std::jthread deleting_{[this](const std::stop_token& stop) { keep_deleting(stop); }};
  Lifeline lifeline_;
};

}  // namespace weir::connectors
