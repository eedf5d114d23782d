#pragma once

#include <span>
#include <vector>

#include "connectors/s3/bucket.hpp"

namespace weir::connectors {

using MessageAttributes = std::vector<std::pair<std::string, std::string>>;

struct ReceivedMessage {
  std::string id;
  std::string receipt;
  std::string body;
  MessageAttributes attributes;
  std::optional<std::string> group;  ///< In a FIFO queue.
  int64_t sent_ms = 0;
};

struct OutgoingMessage {
  std::string body;
  MessageAttributes attributes;
  std::string group;  ///< With the next, for a FIFO queue.
  std::string deduplication_id;
};

/// An entry that failed in a call that succeeded.
struct FailedEntry {
  size_t index;
  bool lasting;  ///< The entry is at fault, so trying again is of no use.
  std::string reason;
};

/// The calls that weir makes to one SQS queue. Any number of threads may use it at once. Nothing is retried
/// here. A request that the service finds fault with is a `bad_record`.
class Queue {
 public:
  static constexpr size_t most_in_a_call = 10;
  using Failures = Result<std::vector<FailedEntry>>;

  virtual ~Queue() = default;

  virtual Result<bool> exists(const std::stop_token& stop) = 0;
  /// Whether a message that is received too often is moved to another queue.
  virtual Result<bool> redrives(const std::stop_token& stop) = 0;
  /// Waits some seconds for the first.
  virtual Result<std::vector<ReceivedMessage>> receive(size_t most, Duration hidden_for,
                                                       const std::stop_token& stop) = 0;
  virtual Failures send(std::span<const OutgoingMessage* const> messages, const std::stop_token& stop) = 0;
  virtual Failures remove(std::span<const std::string> receipts, const std::stop_token& stop) = 0;
  /// From now on; zero gives the messages back.
  virtual Failures hide(std::span<const std::string> receipts, Duration time,
                        const std::stop_token& stop) = 0;

  virtual Status create(Duration retention, const std::stop_token& stop) = 0;
  /// Returns about how many messages there were.
  virtual Result<uint64_t> purge(const std::stop_token& stop) = 0;
};

/// `sqs://NAME`, or `sqs://ACCOUNT/NAME` for another account's.
struct QueueAddress {
  std::string account;
  std::string name;

  static Result<QueueAddress> parse(const config::Url& url);

  std::string shown() const { return fmt::format("sqs://{}{}{}", account, account.empty() ? "" : "/", name); }
  bool is_fifo() const { return name.ends_with(".fifo"); }
  /// Touches no network.
  Result<std::unique_ptr<Queue>> open(const AwsOptions& access) const;
};

}  // namespace weir::connectors
