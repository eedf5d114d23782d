#include "connectors/sql/database.hpp"

#include <algorithm>

#include "connectors/sql/postgres_database.hpp"
#include "connectors/sql/sqlite_database.hpp"

namespace weir::connectors {
namespace {

bool is_sqlite(const config::Url& url) { return url.scheme == "sqlite"; }

// libpq takes a scheme only in lower case.
std::string libpq_url(const config::Url& url) { return url.scheme + url.text.substr(url.scheme.size()); }

}  // namespace

Value unconverted(const sql::Field& field, Arena& arena) {
  switch (field.type) {
    case sql::Field::Type::integer:
      return Value::integer(field.integer);
    case sql::Field::Type::real:
      return Value::real(field.real);
    case sql::Field::Type::text:
      return Value::string(arena.copy(field.bytes));
    case sql::Field::Type::blob:
      return Value::bytes(arena.copy(field.bytes));
    default:
      return Value::null();
  }
}

Result<std::optional<SqlTable>> Database::find_table(const std::string& name) {
  std::optional<SqlTable> found = WEIR_TRY(describe(name));
  if (found && found->columns.empty()) found.reset();
  return found;
}

Result<SqlTable> Database::table(const std::string& name) {
  std::optional<SqlTable> found = WEIR_TRY(find_table(name));
  if (!found)
    return fatal("there is no table \"{}\"; create it first, or check its name and the database's", name);
  return std::move(*found);
}

Result<std::vector<SqlColumn>> Database::columns_of(const std::string& query) {
  std::vector<SqlColumn> columns;
  const std::vector<sql::ResultColumn> described = WEIR_TRY(WEIR_TRY(connection().prepare(query))->columns());
  for (const sql::ResultColumn& column : described) {
    if (std::ranges::contains(columns, column.name, &SqlColumn::name))
      return fatal("the query has two columns called \"{}\"; rename one with AS", column.name);
    const ColumnType type = WEIR_TRY(type_of(column));
    columns.emplace_back(column.name, type);
  }
  return columns;
}

Status check_database_url(const config::Url& url) {
  if (is_sqlite(url)) return url.path.empty() ? url.node.error("expected sqlite:PATH") : Status();
  if (const Status valid = sql::check_postgres_url(libpq_url(url)); !valid) {
    const bool misplaced =
        std::ranges::contains(url.query, "table", [](const auto& pair) { return pair.first; });
    return url.node.error("{}{}", valid.error().message, misplaced ? "; write {url: ..., table: NAME}" : "");
  }
  return {};
}

std::string database_address(const config::Url& url, std::string_view table) {
  std::error_code ignored;
  const std::string database =
      is_sqlite(url) ? "sqlite:" + weakly_canonical(absolute(url.local_path()), ignored).string()
                     : "postgres" + url.shown.substr(url.scheme.size());
  return table.empty() ? database : fmt::format("{}#{}", database, table);
}

Result<std::unique_ptr<Database>> open_database(const config::Url& url, sql::Access access, Duration timeout,
                                                const std::stop_token& cancel) {
  if (is_sqlite(url)) {
    const Duration lock_wait = std::min<Duration>(timeout, std::chrono::seconds(5));
    auto connection = WEIR_TRY(sql::open_sqlite(url.local_path(), access, lock_wait));
    connection->cancel = cancel;
    return sqlite_database(std::move(connection));
  }
  return postgres_database(WEIR_TRY(sql::connect_postgres(libpq_url(url), timeout, cancel)));
}

}  // namespace weir::connectors
