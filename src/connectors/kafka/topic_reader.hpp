#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "clients/kafka/consumer.hpp"
#include "connectors/kafka/partition_reader.hpp"
#include "record/source.hpp"

namespace weir::connectors::kafka {

/// What to read. Times are as `Consumer::offsets_at` takes them.
struct Reading {
  std::vector<std::string> topics;
  std::string group;  ///< Whose offsets to start from; empty for none.
  bool commits = false;
  bool sweeps = false;  ///< Otherwise a sweep is passed over.
  Duration commit_interval{};
  int64_t start = clients::kafka::Consumer::beginning;
  std::optional<int64_t> until;
  std::shared_ptr<const formats::MessageFormat> format;

  /// Otherwise it takes every partition itself. A bounded read does, so that its output is complete.
  bool joins_group() const { return commits && !until; }
};

/// The Kafka source: it keeps the assignment, and commits what has been delivered.
class TopicReader final : public Source {
 public:
  TopicReader(Reading reading, std::unique_ptr<clients::kafka::Client> client, const Clock& clock);
  TopicReader(const TopicReader&) = delete;
  TopicReader& operator=(const TopicReader&) = delete;
  ~TopicReader() override;

  Status run(Inlet& inlet, const std::stop_token& stop) override;
  Status close(const std::stop_token& deadline) override;

 private:
  using Offsets = clients::kafka::Offsets;

  Status survey();
  Status serve_group(Inlet& inlet);
  Status take_offered(Inlet& inlet);
  Status give_up(const clients::kafka::Rebalance& change, Inlet& inlet);
  Status read(Inlet& inlet);
  Status handle_notice(const rd_kafka_message_t& notice, PartitionReader* reader, Inlet& inlet) const;
  void look_around(bool held_back);
  Status serve_sweep(const clients::kafka::Partition& partition, std::optional<PendingSweep>& sweep,
                     Inlet& inlet);
  Status serve_sweeps(Inlet& inlet);
  void publish_figures(Inlet& inlet);
  bool finished() const;
  bool awaits_sweep();

  void start_commit();
  Status finish_commit(Duration timeout);
  Status commit_now(Duration patience, const std::stop_token& deadline);

  Reading reading_;
  const Clock& clock_;
  clients::kafka::Consumer consumer_;

  bool surveyed_ = false;
  Offsets starts_;  // for partitions that the group has no offset for; others start at their beginning
  Offsets ends_;    // of a bounded read
  Offsets seen_ends_;
  std::optional<Offsets> offered_;
  std::map<clients::kafka::Partition, PartitionReader> readers_;
  std::optional<clients::kafka::Commit> commit_;
  Instant next_commit_;
  Instant next_look_;
  Instant next_figures_;
  Instant next_sweep_check_;
  std::optional<Instant> finished_at_;
};

}  // namespace weir::connectors::kafka
