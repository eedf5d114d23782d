#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "base/function_ref.hpp"
#include "clients/kafka/client.hpp"

namespace weir::clients::kafka {

struct Partition {
  std::string topic;
  int32_t number = 0;

  std::string name() const { return fmt::format("{}/{}", topic, number); }
  auto operator<=>(const Partition&) const = default;
};

/// An offset for each of some partitions. Where only the partitions matter, it is ignored.
using Offsets = std::map<Partition, int64_t>;

/// A change that the group asks for. It waits until `assign` or `unassign` answers.
struct Rebalance {
  enum class Kind : uint8_t { assigned, revoked, lost };

  Kind kind;
  Offsets partitions;
};

/// A commit that is under way.
class Commit {
 public:
  Commit(const Client& client, Offsets offsets);

  /// The broker's answer, if it comes within `timeout`.
  std::optional<rd_kafka_resp_err_t> wait(Duration timeout) const;
  const Offsets& offsets() const { return offsets_; }

 private:
  Offsets offsets_;
  Queue answers_;
  rd_kafka_resp_err_t sent_;
};

/// Reads partitions, by itself or as a member of a group. For one thread. A call that asks a broker gives up
/// after two seconds, as `unavailable`.
///
/// Messages have a queue apart from the group's. Whoever stops calling `consume` pauses fetching, as that
/// queue is bounded, and stays in the group by calling `poll_group`.
class Consumer {
 public:
  static constexpr int64_t beginning = RD_KAFKA_OFFSET_BEGINNING;
  static constexpr int64_t end = RD_KAFKA_OFFSET_END;

  explicit Consumer(std::unique_ptr<Client> client);

  const Client& client() const { return *client_; }

  Result<Offsets> partitions_of(std::span<const std::string> topics) const;
  /// The first offsets at or after `time`: `beginning`, `end` or epoch milliseconds.
  Result<Offsets> offsets_at(const Offsets& partitions, int64_t time) const;
  /// Leaves out the partitions for which the group has no offset.
  Result<Offsets> committed(const Offsets& partitions) const;
  /// A partition's end as of the last fetch; negative before the first.
  int64_t last_known_end(const Partition& partition) const;

  Status subscribe(std::span<const std::string> topics);
  /// Failures that the consumer gets over by itself are `unavailable`.
  Result<std::optional<Rebalance>> poll_group();
  Status assign(const Offsets& starts);
  Status unassign(const Offsets& partitions);
  void pause(const Partition& partition);
  /// Tells the group, so that it need not wait for the session to expire.
  void leave();

  using Receiver = FunctionRef<void(const rd_kafka_message_t&)>;
  /// Hands over all that has been fetched, with each partition's errors and ends in their place. Waits up to
  /// `timeout` if there is nothing.
  void consume(Duration timeout, Receiver receive);

 private:
  Result<Offsets> query_offsets(Offsets partitions, int64_t time) const;
  bool takes_whole_assignments() const;

  std::unique_ptr<Client> client_;
  Queue group_events_;
  Queue messages_;
};

}  // namespace weir::clients::kafka
