#pragma once

#include <memory>
#include <string>

#include "clients/sql/sqlite.hpp"
#include "config/options.hpp"
#include "config/url.hpp"
#include "connectors/sql/change.hpp"

namespace weir::connectors {

/// Makes a record's value of one that `unconverted` gave. Any thread may call it.
using ColumnReader = Value (*)(Value raw, ColumnType type, Arena& arena);

/// A copy of `field` in `arena`, with text not yet checked or parsed.
Value unconverted(const sql::Field& field, Arena& arena);

/// A connection, and all in which the SQL connectors differ between PostgreSQL and SQLite.
class Database {
 public:
  virtual ~Database() = default;

  virtual sql::Connection& connection() = 0;

  Result<std::optional<SqlTable>> find_table(const std::string& name);
  /// A missing table is a `fatal` error.
  Result<SqlTable> table(const std::string& name);
  /// The names and types of a query's result.
  Result<std::vector<SqlColumn>> columns_of(const std::string& query);

  virtual ColumnReader reader() const = 0;
  /// `table` must outlive the writer.
  virtual std::unique_ptr<TableWriter> writer(const SqlTable& table, const ColumnSet& key) = 0;

  /// A query for the rows whose `column` has any of the keys in $1, each with the key's index before it.
  virtual std::string lookup_query(const SqlTable& table, size_t column) const = 0;
  /// That $1. The keys are UTF-8.
  virtual std::string key_list(std::span<const std::string_view> keys) const = 0;

  /// Whether others must wait to write for as long as a query is being read.
  virtual Result<bool> readers_block_writers() = 0;

 private:
  /// Nothing if there is no such table.
  virtual Result<std::optional<SqlTable>> describe(const std::string& name) = 0;
  virtual Result<ColumnType> type_of(const sql::ResultColumn& column) = 0;
};

/// Checks the URL of either kind of database, without connecting.
Status check_database_url(const config::Url& url);

/// The database and perhaps a table, spelled one way and without credentials.
std::string database_address(const config::Url& url, std::string_view table);

Result<std::unique_ptr<Database>> open_database(const config::Url& url, sql::Access access, Duration timeout,
                                                const std::stop_token& cancel);

inline constexpr std::string_view sql_timeout_description =
    "How long PostgreSQL may stay silent before the request is tried again. For SQLite, how long to wait for "
    "a "
    "lock, up to 5 s.";

}  // namespace weir::connectors
