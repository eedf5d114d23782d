#include "connectors/sql/changes/followed_table.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir::connectors {
namespace {

std::string literal(std::string_view text) {
  std::string quoted = "E'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? 2 : 1, c);
  return quoted + "'";
}

Result<std::string> query_text(sql::Connection& connection, std::string_view query,
                               std::initializer_list<sql::Field> parameters = {}) {
  std::string text;
  WEIR_TRY(connection.query(query, parameters, [&](sql::Fields row) {
    text = row[0].bytes;
    return false;
  }));
  return text;
}

}  // namespace

Result<FollowedTable> FollowedTable::open(const config::Url& url, const std::string& name, Duration timeout,
                                          const std::stop_token& cancel) {
  FollowedTable followed;
  followed.given_name_ = name;
  followed.database_ = WEIR_TRY(open_database(url, sql::Access::read, timeout, cancel));
  sql::Connection& connection = followed.connection();
  // A snapshot takes long and must hold every row. The server must soon notice a reader that is cut off,
  // since its lock keeps the standby waiting.
  WEIR_TRY(connection.script(
      "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET row_security = off; "
      "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"));
  followed.table_ = WEIR_TRY(followed.database_->table(name));
  followed.oid_ =
      WEIR_TRY(connection.query_integer("SELECT $1::text::regclass::oid::bigint", {followed.name()}));
  followed.publication_ = fmt::format("weir_{}", followed.oid_);
  WEIR_TRY(followed.check_server());
  WEIR_TRY(followed.check_identity());
  return followed;
}

Status FollowedTable::check_server() {
  if (WEIR_TRY(query_text(connection(), "SELECT current_setting('wal_level')")) != "logical") {
    return fatal(
        "the server does not log changes; run ALTER SYSTEM SET wal_level = logical; and restart the server");
  }
  const std::string role = WEIR_TRY(query_text(connection(), "SELECT quote_ident(current_user)"));
  const int64_t may_replicate = WEIR_TRY(connection().query_integer(
      "SELECT count(*) FROM pg_roles WHERE (rolname = current_user AND (rolsuper OR rolreplication)) "
      "OR (rolname = 'rds_replication' AND pg_has_role(oid, 'member'))"));
  if (may_replicate == 0) return fatal("{0} may not read changes; run ALTER ROLE {0} REPLICATION;", role);
  if (WEIR_TRY(connection().query_integer("SELECT has_table_privilege($1, 'SELECT')::int", {name()})) == 0)
    return fatal("{0} may not read the table; run GRANT SELECT ON {1} TO {0};", role, name());
  return {};
}

// Once a table with no replica identity is published, the application's own updates of it fail.
Status FollowedTable::check_identity() {
  const std::string kind = WEIR_TRY(
      query_text(connection(), "SELECT relkind::text || relpersistence::text FROM pg_class WHERE oid = $1",
                 {int64_t{oid_}}));
  if (kind == "ru") return fatal("the table is not logged; run ALTER TABLE {} SET LOGGED;", name());
  if (kind != "rp" && kind != "pp")
    return fatal("{} is not a table, so it has no changes of its own", name());
  partitioned_ = kind == "pp";
  WEIR_TRY(connection().query(
      "SELECT attname::text FROM pg_class c, pg_index, unnest(indkey) WITH ORDINALITY AS k (number, place), "
      "pg_attribute WHERE c.oid = $1 AND indrelid = c.oid AND indimmediate AND indisvalid "
      "AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END "
      "AND place <= indnkeyatts AND attrelid = c.oid AND attnum = number ORDER BY place",
      {int64_t{oid_}}, [&](sql::Fields row) {
        key_names_.emplace_back(row[0].bytes);
        return true;
      }));
  if (key_names_.empty()) {
    return fatal(
        "the table has no replica identity that tells its rows apart; run ALTER TABLE {} ADD PRIMARY KEY "
        "(...); with the columns that do, and not as DEFERRABLE",
        name());
  }
  const std::string without =
      WEIR_TRY(query_text(connection(),
                          "SELECT oid::regclass::text FROM pg_class WHERE relreplident = 'n' "
                          "AND (oid = $1 OR oid IN (SELECT relid FROM pg_partition_tree($1::oid)))",
                          {int64_t{oid_}}));
  if (without.empty()) return {};
  return fatal("{0} has no replica identity; run ALTER TABLE {0} REPLICA IDENTITY DEFAULT;", without);
}

Result<bool> FollowedTable::is_published() {
  return 0 <
         WEIR_TRY(connection().query_integer(
             "SELECT count(*) FROM pg_publication p, pg_publication_rel WHERE pubname = $1 AND prpubid = "
             "p.oid AND prrelid = to_regclass($2) AND pubinsert AND pubupdate AND pubdelete AND pubtruncate",
             {publication_, name()}));
}

Result<bool> FollowedTable::publish() {
  if (WEIR_TRY(is_published())) return false;
  const std::string statement =
      fmt::format("CREATE PUBLICATION {} FOR TABLE ONLY {} WITH (publish_via_partition_root = true);",
                  publication_, name());
  const Status created = connection().script(statement);
  if (created || WEIR_TRY(is_published())) return true;
  return fatal("cannot publish the table's changes: {}; as its owner, run {}", created.error().message,
               statement);
}

Status FollowedTable::check_unchanged() {
  if (WEIR_TRY(is_published())) return {};
  return unavailable("the table or its publication {} has been dropped or renamed", publication_);
}

Result<std::shared_ptr<const RowLayout>> FollowedTable::with_key(std::vector<SqlColumn> columns) const {
  auto layout = std::make_shared<RowLayout>(std::move(columns));
  for (const std::string& part : key_names_) {
    const auto column = std::ranges::find(layout->columns, part, &SqlColumn::name);
    if (column == layout->columns.end())
      return fatal("the table's key has changed, and lacks \"{}\"; rebuild under a new group", part);
    layout->key.push_back(column - layout->columns.begin());
  }
  return layout;
}

Result<std::shared_ptr<const RowLayout>> FollowedTable::describe() {
  table_ = WEIR_TRY(database_->table(given_name_));
  return with_key(table_.columns);
}

// Through a query, as for the snapshot, so that a domain stands for its base type in both.
Result<std::shared_ptr<const RowLayout>> FollowedTable::layout_of(
    std::span<const std::pair<std::string, uint32_t>> columns) {
  std::vector<std::string> nulls;
  for (const auto& [column, type] : columns) {
    const std::string type_name = WEIR_TRY(
        query_text(connection(), "SELECT format_type(oid, -1) FROM pg_type WHERE oid = $1", {int64_t{type}}));
    nulls.push_back(fmt::format("(SELECT NULL::{} WHERE false) AS {}", type_name.empty() ? "text" : type_name,
                                sql::quote_name(column)));
  }
  return with_key(WEIR_TRY(database_->columns_of("SELECT " + join(nulls, ", "))));
}

bool FollowedTable::has_computed_columns() const {
  return std::ranges::any_of(table_.columns, &SqlColumn::computed);
}

std::string FollowedTable::copy_all() const {
  return fmt::format("COPY (SELECT {} FROM {}{}) TO STDOUT", table_.all_names(), partitioned_ ? "" : "ONLY ",
                     name());
}

std::string FollowedTable::copy_some(std::span<const std::vector<std::string>> keys) const {
  std::vector<std::string> rows;
  for (const std::vector<std::string>& key : keys) {
    std::string row = fmt::format("({}", rows.size());
    for (const std::string& part : key) row += ", " + literal(part);
    rows.push_back(row + ")");
  }
  std::vector<std::string> matches;
  matches.reserve(key_names_.size());
  for (const std::string& part : key_names_) {
    matches.push_back(fmt::format("t.{} = k.column{}::{}", sql::quote_name(part), matches.size() + 2,
                                  table_.columns[table_.find(part).value_or(0)].type_name));
  }
  return fmt::format("COPY (SELECT k.column1, {} FROM (VALUES {}) AS k JOIN {}{} AS t ON {}) TO STDOUT",
                     table_.all_names("t."), join(rows, ", "), partitioned_ ? "" : "ONLY ", name(),
                     join(matches, " AND "));
}

}  // namespace weir::connectors
