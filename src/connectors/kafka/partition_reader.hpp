#pragma once

#include <optional>
#include <string>

#include "clients/kafka/consumer.hpp"
#include "connectors/kafka/sweep.hpp"
#include "formats/message_batch.hpp"
#include "record/position_tracker.hpp"

namespace weir::connectors::kafka {

/// One partition for as long as it is assigned. It turns messages into batches, and knows how far they have
/// been delivered. A later assignment gets a new reader, which acknowledgements from this one cannot move.
class PartitionReader {
 public:
  static constexpr int64_t endless = INT64_MAX;

  /// Reads the offsets from `start` up to, and without, `end`.
  PartitionReader(const clients::kafka::Partition& partition, int64_t start, int64_t end,
                  std::shared_ptr<const formats::MessageFormat> format);

  void add(const rd_kafka_message_t& message, Inlet& inlet);
  /// Says that there is no more to read below `offset`. Compaction and transactions leave gaps, so the
  /// last offsets may never come as messages.
  void skip_to(int64_t offset, Inlet& inlet);
  /// Pushes the messages that are gathered.
  void flush(Inlet& inlet);

  int64_t start() const { return start_; }
  int64_t end() const { return end_; }
  /// The offset after the last that was read.
  int64_t next() const { return next_; }
  bool finished() const { return finished_; }
  bool idle() const { return tracker_.idle(); }

  /// The last sweep that was read, until the caller has dealt with it. No later offset is committed
  /// meanwhile.
  std::optional<PendingSweep>& sweep() { return sweep_; }

  /// Has the start committed even if no record comes.
  void pin_start() { tracker_.track(start_).settle(); }
  /// The offset to commit, if it has moved since the last commit.
  std::optional<int64_t> uncommitted() const;
  void set_committed(int64_t offset) { committed_ = offset; }

 private:
  const Origin* make_origin();
  void hold_sweep(const rd_kafka_message_t& message, Version version, Inlet& inlet);

  clients::kafka::Partition partition_;
  int64_t start_;
  int64_t end_;
  int64_t next_;
  bool finished_;
  std::optional<int64_t> committed_;
  PositionTracker<> tracker_;
  std::optional<PendingSweep> sweep_;
  formats::MessageBatch gathered_;
  const Origin* origin_ = nullptr;  // in `gathered_`
};

}  // namespace weir::connectors::kafka
