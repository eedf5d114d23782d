#pragma once

#include "clients/sql/postgres.hpp"
#include "connectors/sql/database.hpp"

namespace weir::connectors {

/// The columns of some rows, and which of them make the key.
struct RowLayout {
  std::vector<SqlColumn> columns;
  ColumnSet key;
};

/// A PostgreSQL table whose changes are read, and an ordinary connection to its database.
class FollowedTable {
 public:
  /// Anything that would keep the server from publishing the table's changes is a `fatal` error that gives
  /// the statement to run.
  static Result<FollowedTable> open(const config::Url& url, const std::string& name, Duration timeout,
                                    const std::stop_token& cancel);

  sql::PostgresConnection& connection() const {
    return static_cast<sql::PostgresConnection&>(database_->connection());
  }
  const std::string& name() const { return table_.name; }
  uint32_t oid() const { return oid_; }
  const std::string& publication() const { return publication_; }

  /// Creates the publication unless there is one. Returns whether it did.
  Result<bool> publish();
  /// An `unavailable` error if the name has come to mean another table, or the publication is gone.
  Status check_unchanged();

  /// The table as it is now.
  Result<std::shared_ptr<const RowLayout>> describe();
  /// Of the columns that the stream announces, as names and the OIDs of their types.
  Result<std::shared_ptr<const RowLayout>> layout_of(
      std::span<const std::pair<std::string, uint32_t>> columns);
  /// The stream leaves those out, so such a table's rows are read again.
  bool has_computed_columns() const;

  /// A `COPY` of all rows, as last described.
  std::string copy_all() const;
  /// A `COPY` of the rows with these keys, each after its key's index.
  std::string copy_some(std::span<const std::vector<std::string>> keys) const;

 private:
  Status check_server();
  Status check_identity();
  Result<bool> is_published();
  Result<std::shared_ptr<const RowLayout>> with_key(std::vector<SqlColumn> columns) const;

  std::unique_ptr<Database> database_;
  std::string given_name_;
  SqlTable table_;
  uint32_t oid_ = 0;
  bool partitioned_ = false;
  std::vector<std::string> key_names_;
  std::string publication_;
};

}  // namespace weir::connectors
