#pragma once

#include <condition_variable>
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
  HeldMessages(Queue& queue, Duration hidden_for, const Context& context);

  /// If the acknowledgement fails, the messages come again when their time is up.
  Ack hold(std::vector<std::string> receipts);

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
  /// Returns those that are worth another try.
  Receipts in_calls(const Receipts& receipts, Call call, const std::stop_token& stop);

  Queue& queue_;
  const Duration hidden_for_;
  ErrorLog errors_;

  std::mutex mutex_;
  std::condition_variable_any deletable_;
  std::set<std::string> held_;
  Receipts to_delete_;
  Receipts to_give_back_;
  bool giving_back_ = false;

  std::jthread hiding_{[this](const std::stop_token& stop) { keep_hidden(stop); }};
  std::jthread deleting_{[this](const std::stop_token& stop) { keep_deleting(stop); }};
  Lifeline lifeline_;
};

}  // namespace weir::connectors
