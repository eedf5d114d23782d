#include "connectors/sql/sqlite_database.hpp"

#include <algorithm>
#include <limits>

#include "base/text.hpp"
#include "formats/exact_number.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

using Base = ColumnType::Base;

// SQLite's own rules of affinity, after two names that it has no type for.
Base base_of(std::string_view declared) {
  const std::string type = to_lower(declared);
  if (type.contains("json")) return Base::json;
  if (type.contains("bool")) return Base::boolean;
  if (type.contains("int")) return Base::integer;
  if (type.contains("char") || type.contains("clob") || type.contains("text")) return Base::text;
  if (type.empty() || type.contains("blob") || type == "any") return Base::untyped;
  if (type.contains("real") || type.contains("floa") || type.contains("doub")) return Base::real;
  return Base::decimal;
}

Value read_column(Value raw, ColumnType type, Arena& arena) {
  if (type.base == Base::boolean && raw.form() == Value::Form::integer && (raw.as_integer() >> 1) == 0)
    return Value::boolean(raw.as_integer() == 1);
  if (raw.form() != Value::Form::string) return raw;
  if (type.base == Base::json) {
    if (const Result<Value> parsed = parse_json(raw.raw(), arena)) return *parsed;
  }
  return Value::string_or_bytes(raw.raw()).stable();
}

Result<sql::Field> number_field(const Cell& cell, const SqlColumn& column) {
  const Value number = cell.value.parsed_number();
  if (number.form() == Value::Form::integer) return sql::Field(number.as_integer());
  if (column.type.base == Base::real || formats::exact_double(cell.text))
    return sql::Field::of_real(number.as_double());
  if (column.type.base == Base::untyped) return sql::Field(cell.text);
  return bad_record("SQLite would round {} in column \"{}\"; declare the column TEXT to keep every digit",
                    abbreviate(cell.text, 100), column.name);
}

Result<sql::Field> to_field(const Cell* cell, const SqlColumn& column, Arena& scratch) {
  if (cell == nullptr || cell->value.is(Kind::null)) return sql::Field();
  const Base base = column.type.base;
  if (cell->value.is(Kind::number) && base != Base::text) return number_field(*cell, column);
  if (base == Base::json) return sql::Field(cell->json(scratch));
  if ((base == Base::integer || base == Base::decimal) && cell->value.is(Kind::string)) {
    // Such a column converts text that spells a number, as a CSV file gives it.
    const bool digits = cell->text.find_first_not_of("0123456789+-.eE") == std::string_view::npos;
    if (digits && cell->text.size() > std::numeric_limits<double>::digits10) {
      if (const Result<Value> number = parse_scratch_json(cell->text, scratch))
        return number_field(Cell::of(cell->name, *number, scratch), column);
    }
  }
  if (cell->value.form() == Value::Form::bytes) return sql::Field::of_blob(cell->value.raw());
  if (cell->value.is(Kind::boolean) && base != Base::text)
    return sql::Field(int64_t{cell->value.as_boolean()});
  return sql::Field(cell->text);
}

// A key is text, and only a column with a type converts it to a number by itself.
std::string has_key(const SqlColumn& column, std::string_view key) {
  const std::string name = "t." + sql::quote_name(column.name);
  if (column.type.base != Base::untyped) return fmt::format("{} = {}", name, key);
  return fmt::format("{0} IN ({1}, CAST({1} AS BLOB), CASE WHEN json_valid({1}) THEN {1} ->> '$' END)", name,
                     key);
}

class SqliteWriter final : public TableWriter {
 public:
  SqliteWriter(sql::Connection& connection, const SqlTable& table, ColumnSet key)
      : connection_(connection), table_(table), key_(std::move(key)) {}

  Status write(std::span<const Change> changes) override {
    for (const Change& change : changes) {
      Status status = apply(change);
      if (status) [[likely]]
        continue;
      if (status.error().kind != ErrorKind::bad_record) return status;
      change.message->refuse(std::move(status.error().message));
      if (!connection_.in_transaction()) return unavailable("a trigger rolled the whole write back");
    }
    return {};
  }

 private:
  Status apply(const Change& change) {
    ChangeShape& shape = *change.shape;
    if (!shape.statement) shape.statement = WEIR_TRY(connection_.prepare(statement_for(shape)));
    scratch_.reset();
    fields_.resize(shape.columns.size());
    for (sql::Field* field = fields_.data(); const size_t index : shape.columns)
      *field++ = WEIR_TRY(to_field(change.cells[index], table_.columns[index], scratch_));
    return shape.statement->execute(fields_);
  }

  std::string statement_for(const ChangeShape& shape) const {
    const bool erase = shape.action == ChangeShape::Action::erase;
    std::vector<std::string> parts;
    for (const size_t index : shape.columns) {
      const std::string parameter = fmt::format("${}", parts.size() + 1);
      parts.push_back(erase ? has_key(table_.columns[index], parameter) : parameter);
    }
    if (erase) return fmt::format("DELETE FROM {} AS t WHERE {}", table_.name, join(parts, " AND "));
    return fmt::format("INSERT INTO {} ({}) VALUES ({}){}", table_.name, table_.names_of(shape.columns),
                       join(parts, ", "), conflict_clause(table_, key_, shape));
  }

  sql::Connection& connection_;
  const SqlTable& table_;
  ColumnSet key_;
  std::vector<sql::Field> fields_;
  Arena scratch_;
};

class SqliteDatabase final : public Database {
 public:
  explicit SqliteDatabase(std::unique_ptr<sql::Connection> connection) : connection_(std::move(connection)) {}

  sql::Connection& connection() override { return *connection_; }
  ColumnReader reader() const override { return &read_column; }

  std::unique_ptr<TableWriter> writer(const SqlTable& table, const ColumnSet& key) override {
    return std::make_unique<SqliteWriter>(*connection_, table, key);
  }

  std::string lookup_query(const SqlTable& table, size_t column) const override {
    return fmt::format("SELECT k.key, {} FROM json_each($1) AS k CROSS JOIN {} AS t ON {}",
                       table.all_names("t."), table.name, has_key(table.columns[column], "k.value"));
  }

  std::string key_list(std::span<const std::string_view> keys) const override {
    std::vector<Value> strings(keys.size());
    std::ranges::transform(keys, strings.begin(), &Value::string);
    return to_json(Value::array(strings));
  }

  Result<bool> readers_block_writers() override {
    return WEIR_TRY(connection_->query_integer("SELECT journal_mode <> 'wal' FROM pragma_journal_mode")) != 0;
  }

 private:
  Result<ColumnType> type_of(const sql::ResultColumn& column) override {
    return ColumnType{base_of(column.type)};
  }

  Result<std::optional<SqlTable>> describe(const std::string& name) override {
    SqlTable table{.name = sql::quote_name(name)};
    std::map<int64_t, size_t> key_columns;
    WEIR_TRY(connection_->query(
        "SELECT name, type, dflt_value IS NOT NULL, hidden, pk FROM pragma_table_xinfo($1) WHERE hidden <> 1",
        {name}, [&](sql::Fields row) {
          if (row[4].integer != 0) key_columns[row[4].integer] = table.columns.size();
          table.columns.emplace_back(std::string(row[0].bytes), ColumnType{base_of(row[1].bytes)},
                                     row[2].integer != 0 || row[3].integer != 0, row[3].integer != 0);
          return true;
        }));
    for (const auto& [place, index] : key_columns) table.primary_key.push_back(index);
    WEIR_TRY(add_indexes(name, table));
    const bool has_row_id = WEIR_TRY(connection_->query_integer(
                                "SELECT type = 'table' AND NOT wr FROM pragma_table_list($1)", {name})) != 0;
    if (has_row_id && !table.find("_rowid_")) table.row_id = "_rowid_";
    return table;
  }

  Status add_indexes(const std::string& name, SqlTable& table) {
    std::map<int64_t, ColumnSet> indexes;
    bool key_is_row_id = table.primary_key.size() == 1;
    WEIR_TRY(connection_->query(
        "SELECT i.seq, c.cid, i.origin FROM pragma_index_list($1) AS i, pragma_index_info(i.name) AS c "
        "WHERE i.\"unique\" AND NOT i.partial",
        {name}, [&](sql::Fields row) {
          indexes[row[0].integer].push_back(row[1].integer);
          key_is_row_id &= row[2].bytes != "pk";
          return true;
        }));
    for (auto& [number, columns] : indexes) table.unique_keys.push_back(std::move(columns));
    if (key_is_row_id) {
      table.unique_keys.push_back(table.primary_key);
      table.columns[table.primary_key[0]].has_default = true;
    }
    return {};
  }

  std::unique_ptr<sql::Connection> connection_;
};

}  // namespace

std::unique_ptr<Database> sqlite_database(std::unique_ptr<sql::Connection> connection) {
  return std::make_unique<SqliteDatabase>(std::move(connection));
}

}  // namespace weir::connectors
