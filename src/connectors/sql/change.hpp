#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "clients/sql/connection.hpp"
#include "connectors/sql/table.hpp"
#include "record/sink.hpp"

namespace weir::connectors {

/// One field of a record, on its way to a column.
struct Cell {
  std::string_view name;
  Value value;
  std::string_view text;  ///< A string's own, and anything else as JSON.

  static Cell of(std::string_view name, Value value, Arena& arena);

  /// What a JSON column holds for it.
  std::string_view json(Arena& arena) const;
};

/// What is done to which columns. The changes of one shape share a statement.
struct ChangeShape {
  enum class Action : uint8_t { insert, upsert, erase };

  Action action;
  ColumnSet columns;
  std::unique_ptr<sql::Statement> statement;  ///< Prepared by the writer when it first needs it.
};

struct Change {
  Message* message;
  ChangeShape* shape;
  const Cell* const* cells;  ///< One for each of the table's columns; null where the record has none.
};

/// Applies changes to one table, as if one by one and in order, inside the caller's transaction.
class TableWriter {
 public:
  virtual ~TableWriter() = default;
  /// Refuses the message of each change that the database will not take.
  virtual Status write(std::span<const Change> changes) = 0;
};

/// The `ON CONFLICT` clause for an upsert, and nothing for any other shape.
std::string conflict_clause(const SqlTable& table, const ColumnSet& key, const ChangeShape& shape);

}  // namespace weir::connectors
