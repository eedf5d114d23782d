#include "connectors/sql/postgres_database.hpp"

#include "connectors/sql/postgres_values.hpp"
#include "connectors/sql/postgres_writer.hpp"

namespace weir::connectors {
namespace {

using Base = ColumnType::Base;

// The OIDs of built-in types are the same on every server.
std::optional<Base> base_of(int64_t oid) {
  switch (oid) {
    case 16:
      return Base::boolean;
    case 17:
      return Base::blob;
    case 20:
    case 21:
    case 23:
      return Base::integer;
    case 25:
    case 1043:
      return Base::text;
    case 114:
    case 3802:
      return Base::json;
    case 700:
    case 701:
      return Base::real;
    case 1114:
    case 1184:
      return Base::timestamp;
    case 1700:
      return Base::decimal;
    default:
      return std::nullopt;
  }
}

// "schema.table" as SQL.
std::string qualified(std::string_view name) {
  const size_t dot = name.find('.');
  if (dot == std::string_view::npos) return sql::quote_name(name);
  return sql::quote_name(name.substr(0, dot)) + "." + sql::quote_name(name.substr(dot + 1));
}

class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(std::unique_ptr<sql::PostgresConnection> connection)
      : connection_(std::move(connection)) {}

  sql::Connection& connection() override { return *connection_; }
  ColumnReader reader() const override { return &read_postgres_value; }
  Result<bool> readers_block_writers() override { return false; }

  std::unique_ptr<TableWriter> writer(const SqlTable& table, const ColumnSet& key) override {
    return postgres_writer(*connection_, table, key);
  }

  std::string lookup_query(const SqlTable& table, size_t column) const override {
    return fmt::format(
        "SELECT k.place - 1, {} FROM unnest($1::{}) WITH ORDINALITY AS k (value, place) JOIN {} AS t ON t.{} "
        "= {}",
        table.all_names("t."), list_type(table.columns[column]), table.name, table.names_of({column}),
        typed_element(table.columns[column], "k.value"));
  }

  std::string key_list(std::span<const std::string_view> keys) const override {
    Buffer list;
    for (const std::string_view key : keys) {
      if (!list.empty()) list.push_back(',');
      append_array_element(key, list);
    }
    return fmt::format("{{{}}}", list.view());
  }

 private:
  Result<ColumnType> type_of(const sql::ResultColumn& column) override {
    if (const std::optional<Base> base = base_of(std::stoll(column.type))) return ColumnType{*base};
    const int64_t element =
        WEIR_TRY(connection_->query_integer("SELECT typelem::bigint FROM pg_type WHERE oid = $1 AND typinput "
                                            "= 'array_in'::regproc AND typdelim = ','",
                                            {column.type}));
    return ColumnType{base_of(element).value_or(Base::text), element != 0};
  }

  Result<std::optional<SqlTable>> describe(const std::string& name) override {
    std::optional<SqlTable> table;
    // A table that was created without quotes has its name in lower case.
    WEIR_TRY(connection_->query(
        "SELECT oid::regclass::text, (relkind IN ('r', 'p') AND NOT relrowsecurity AND NOT relhasrules)::int "
        "FROM pg_class WHERE oid = coalesce(to_regclass($1), to_regclass(lower($1)))",
        {qualified(name)}, [&](sql::Fields row) {
          table = {.name = std::string(row[0].bytes), .takes_copy = row[1].integer != 0};
          return true;
        }));
    if (!table) return table;
    table->columns = WEIR_TRY(columns_of("SELECT * FROM " + table->name));
    WEIR_TRY(add_column_details(*table));
    WEIR_TRY(add_indexes(*table));
    return table;
  }

  Status add_column_details(SqlTable& table) {
    return connection_->query(
        "SELECT attname, format_type(atttypid, -1), (typcategory IN ('A', 'C', 'G'))::int, (atthasdef OR "
        "attidentity <> '' OR typdefault IS NOT NULL)::int, (attgenerated <> '')::int FROM pg_attribute JOIN "
        "pg_type ON pg_type.oid = atttypid WHERE attrelid = $1::text::regclass AND attnum > 0",
        {table.name}, [&](sql::Fields row) {
          const std::optional<size_t> index = table.find(row[0].bytes);
          if (!index) return true;
          SqlColumn& column = table.columns[*index];
          column.type_name = row[1].bytes;
          column.sent_as_text = row[2].integer != 0;
          column.has_default = row[3].integer != 0 || !table.takes_copy;  // a view's are those of its table
          column.computed = row[4].integer != 0;
          return true;
        });
  }

  Status add_indexes(SqlTable& table) {
    int64_t current = 0;
    return connection_->query(
        "SELECT indexrelid::bigint, indisprimary::int, attname FROM pg_index, unnest(indkey) WITH ORDINALITY "
        "AS k (number, place), pg_attribute WHERE indrelid = $1::text::regclass AND indisunique AND "
        "indisvalid AND indpred IS NULL AND indexprs IS NULL AND place <= indnkeyatts AND attrelid = "
        "indrelid AND attnum = number ORDER BY indexrelid, place",
        {table.name}, [&](sql::Fields row) {
          if (std::exchange(current, row[0].integer) != row[0].integer) table.unique_keys.emplace_back();
          const size_t index = table.find(row[2].bytes).value_or(0);
          table.unique_keys.back().push_back(index);
          if (row[1].integer != 0) table.primary_key.push_back(index);
          return true;
        });
  }

  std::unique_ptr<sql::PostgresConnection> connection_;
};

}  // namespace

std::unique_ptr<Database> postgres_database(std::unique_ptr<sql::PostgresConnection> connection) {
  return std::make_unique<PostgresDatabase>(std::move(connection));
}

}  // namespace weir::connectors
