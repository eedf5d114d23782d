#pragma once

#include "connectors/sql/changes/change_batch.hpp"

namespace weir::connectors {

/// Reads what `pgoutput` sends for one table into a `ChangeBatch`. A transaction is passed on as it comes,
/// so its size does not matter.
class ChangeStream {
 public:
  ChangeStream(std::unique_ptr<sql::PostgresConnection> replication, FollowedTable& table, ChangeBatch& batch,
               uint32_t generation)
      : replication_(std::move(replication)), table_(table), batch_(batch), generation_(generation) {}

  /// From the position that the slot has confirmed.
  Status start(const std::string& slot, uint64_t confirmed);
  /// Reads until the batch is full, or for a moment. The batch is complete on return.
  Status read(const std::stop_token& stop);
  /// All transactions that were committed before this have been read.
  uint64_t position() const { return position_; }

  /// Lets the server forget the log before `position`, and shows it that the reader lives.
  Status confirm(uint64_t position);
  /// Whether the server is waiting for that.
  bool is_asked() const { return asked_; }
  /// Confirms `position`, and waits briefly until the server has heard.
  Status end(uint64_t position, const std::stop_token& deadline);

 private:
  using Cells = std::vector<WireCell>;

  Status take(WireReader message);
  Status take_relation(WireReader& message);
  Status take_row(char action, WireReader& message);
  void take_update(WireReader& message, char kind);
  void add_row(std::string_view bytes);
  ChangeBatch::Change next(ChangeBatch::Change::Form form);

  std::unique_ptr<sql::PostgresConnection> replication_;
  FollowedTable& table_;
  ChangeBatch& batch_;
  uint32_t generation_;
  ChangeBatch::Layout layout_;          // as the stream last announced it
  ChangeBatch::Layout present_layout_;  // as the catalog had it then
  bool reads_all_again_ = false;

  uint64_t position_ = 0;
  uint64_t confirmed_ = 0;
  Instant rested_;
  bool asked_ = false;
  struct Transaction {
    uint64_t commit = 0;  // 0 between transactions
    int64_t time_ms = 0;
    uint32_t id = 0;
    uint32_t changes = 0;
  } transaction_;
  Cells old_;
  Cells new_;
};

}  // namespace weir::connectors
