#pragma once

#include <map>
#include <string>

#include "connectors/sql/change.hpp"

namespace weir::connectors {

/// A row as the sink's `encode` leaves it in `Message::attachment`.
struct EncodedRow {
  std::span<const Cell> cells;
  Value key;  ///< Absent if it has none.
  bool erase;
  bool replaces = false;  ///< It is the whole of its key's row, so what it lacks becomes null.
};

/// Matches records to a table's columns and key. It must not outlive the table or the connection.
class ChangePlanner {
 public:
  /// `key_is_explicit` says that the keys come from the sink's `key`, and are not just those of the source.
  ChangePlanner(const SqlTable& table, ColumnSet key, bool key_is_explicit)
      : table_(table), key_(std::move(key)), key_is_explicit_(key_is_explicit) {}

  /// Ends the life of all changes planned so far.
  void start_write();

  /// Errors are the record's.
  Result<Change> plan(Message& message);

 private:
  using Action = ChangeShape::Action;

  Status place_fields(std::span<const Cell> fields, std::span<const Cell*> cells);
  Result<Action> place_key(const EncodedRow& row, std::span<const Cell*> cells);
  Result<std::span<const Value>> split_key(Value key);
  ChangeShape& shape_of(Action action, bool is_whole, std::span<const Cell*> cells);

  const SqlTable& table_;
  ColumnSet key_;
  bool key_is_explicit_;

  Arena arena_;
  ColumnSet last_places_;  // where the last record's fields went; most records have the same
  std::string signature_;
  std::map<std::string, ChangeShape> shapes_;
};

}  // namespace weir::connectors
