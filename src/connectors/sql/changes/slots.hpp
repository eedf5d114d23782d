#pragma once

#include "clients/sql/postgres.hpp"

// All that a group must remember is in its replication slot's name and position, so a standby needs nothing
// but the database.
namespace weir::connectors {

/// "16/B374D848".
std::string lsn_text(uint64_t lsn);

/// Hashes of what names a reader.
struct ReaderName {
  uint32_t converter = 0;  ///< The table, and the targets that its changes go to.
  uint32_t pipeline = 0;   ///< The table, and the pipeline's name.
  uint32_t group = 0;
};

struct Slot {
  std::string name;
  ReaderName reader;
  uint32_t generation = 0;
  uint64_t start = 0;  ///< Nothing later is confirmed until the snapshot has been delivered.
  uint64_t confirmed = 0;
  bool lost = false;    ///< The server has removed log that it needs.
  bool in_use = false;  ///< Its group has a reader.
};

/// A slot that lasts as long as its connection, and the snapshot in which it begins.
struct TemporarySlot {
  std::string name;
  uint64_t start = 0;
  std::string snapshot;  ///< Valid until the connection's next command.

  static Result<TemporarySlot> create(sql::PostgresConnection& replication);
};

/// The slots of one converter's groups.
class Slots {
 public:
  Slots(sql::Connection& connection, ReaderName reader) : connection_(connection), reader_(reader) {}

  /// Makes this connection the group's one reader, unless there is another.
  Result<bool> try_lock();
  /// Those of this converter or this pipeline, oldest generation first.
  Result<std::vector<Slot>> list();
  bool is_own(const Slot& slot) const {
    return slot.reader.converter == reader_.converter && slot.reader.group == reader_.group;
  }
  /// Begins a new generation of the group where `temporary` begins.
  Result<Slot> keep(const TemporarySlot& temporary, std::string_view group);
  Status drop(const Slot& slot);
  /// Drops the slots of the generations before `own` that have no reader.
  Status drop_older(const Slot& own);
  /// How much log the server keeps for the slot.
  Result<int64_t> lag_bytes(const std::string& name);

 private:
  sql::Connection& connection_;
  ReaderName reader_;
};

}  // namespace weir::connectors
