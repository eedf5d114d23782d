#include "connectors/sql/table_copy.hpp"

#include <regex>

#include "base/text.hpp"

namespace weir::connectors {
namespace {

// LIKE copies a serial column's default as it is, so the copy would draw on the original's sequence.
constexpr std::string_view own_sequences = R"(
SELECT format(E'CREATE SEQUENCE %1$s OWNED BY %2$s.%3$I;\nALTER TABLE %2$s ALTER %3$I SET DEFAULT %4$s;\n',
              sequence, $2::text, attname,
              regexp_replace(value, $re$nextval\('([^']|'')*'::regclass\)$re$,
                             replace(format('nextval(%L)', sequence), '\', '\\'), 'g'))
FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum,
     pg_get_expr(adbin, adrelid) AS value,
     concat($3::text, quote_ident(left($4::text, 50) || '_' || attnum || '_seq')) AS sequence
WHERE adrelid = $1::text::regclass AND value LIKE '%nextval(%' ORDER BY attnum)";

Result<TableCopy> plan_in_postgres(sql::Connection& connection, const SqlTable& original, std::string name) {
  // A name that was found by its lower case is spelled so in its twin too.
  if (!original.name.contains('"')) name = to_lower(name);
  const size_t dot = name.find('.');
  const std::string schema = dot == std::string::npos ? "" : sql::quote_name(name.substr(0, dot)) + ".";
  const std::string table = name.substr(dot + 1);
  TableCopy copy{schema + sql::quote_name(table)};
  copy.statements = fmt::format("CREATE TABLE {} (LIKE {} INCLUDING ALL);\n", copy.name, original.name);
  WEIR_TRY(connection.query(own_sequences, {original.name, copy.name, schema, table}, [&](sql::Fields row) {
    copy.statements += row[0].bytes;
    return true;
  }));
  return copy;
}

// SQLite keeps only the text of a definition.
constexpr std::string_view quoted = R"((?:"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|'(?:[^']|'')*'))";

// From the parenthesis after the names.
std::string body_of(std::string_view definition) {
  static const std::regex head(fmt::format(R"(^(?:{}|[^("`\['])*)", quoted));
  return std::regex_replace(std::string(definition), head, "", std::regex_constants::format_first_only);
}

std::string without_foreign_keys(const std::string& body) {
  static const std::regex foreign_key(
      fmt::format(
          R"((?:,?\s*(?:CONSTRAINT\s+{0}\s*)?FOREIGN\s+KEY\s*{1}\s*|\bCONSTRAINT\s+{0}\s*)?)"
          R"(\bREFERENCES\b\s*{0}(?:\s*{1})?(?:\s*(?:MATCH\s+\w+|(?:NOT\s+)?DEFERRABLE(?:\s+INITIALLY\s+\w+)?|)"
          R"(ON\s+(?:DELETE|UPDATE)\s+(?:SET\s+|NO\s+)?\w+))*)",
          fmt::format(R"((?:{}|[^\s(),]+))", quoted), R"(\([^)]*\))"),
      std::regex::icase);
  return std::regex_replace(body, foreign_key, " ");
}

Result<TableCopy> plan_in_sqlite(sql::Connection& connection, const SqlTable& original,
                                 const std::string& name) {
  TableCopy copy{sql::quote_name(name)};
  int64_t indexes = 0;
  WEIR_TRY(connection.query(
      R"(SELECT type, sql, (SELECT count(*) FROM pragma_foreign_key_list(tbl_name)) FROM sqlite_schema
         WHERE '"' || replace(tbl_name, '"', '""') || '"' = $1 COLLATE NOCASE AND sql NOT NULL
           AND type <> 'trigger' ORDER BY type = 'index', name)",
      {original.name}, [&](sql::Fields row) {
        const std::string body = body_of(row[1].bytes);
        if (row[0].bytes == "index") {
          copy.statements += fmt::format(
              "CREATE {}INDEX {} ON {} {};\n", row[1].bytes.starts_with("CREATE UNIQUE") ? "UNIQUE " : "",
              sql::quote_name(fmt::format("{}_{}", name, ++indexes)), copy.name, body);
        } else if (row[1].bytes.starts_with("CREATE TABLE")) {
          copy.statements += fmt::format("CREATE TABLE {} {};\n", copy.name,
                                         row[2].integer > 0 ? without_foreign_keys(body) : body);
        } else {
          copy.statements +=
              fmt::format("CREATE TABLE {} AS SELECT * FROM {} WHERE 0;\n", copy.name, original.name);
        }
        return true;
      }));
  return copy;
}

}  // namespace

Result<TableCopy> plan_table_copy(sql::Connection& connection, const SqlTable& original, std::string name) {
  if (connection.dialect() == sql::Connection::Dialect::sqlite)
    return plan_in_sqlite(connection, original, name);
  return plan_in_postgres(connection, original, std::move(name));
}

}  // namespace weir::connectors
