#include "connectors/sql/table.hpp"

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "clients/sql/connection.hpp"

namespace weir::connectors {

std::optional<size_t> SqlTable::find(std::string_view column) const {
  for (size_t index = 0; index < columns.size(); ++index) {
    if (same_bytes(columns[index].name, column)) return index;
  }
  for (size_t index = 0; index < columns.size(); ++index) {
    if (equals_ignoring_case(columns[index].name, column)) return index;
  }
  return std::nullopt;
}

Result<size_t> SqlTable::require(std::string_view column) const {
  if (const std::optional<size_t> index = find(column)) return *index;
  std::vector<std::string> known;
  known.reserve(columns.size());
  for (const SqlColumn& each : columns) known.push_back(each.name);
  const std::string hint = suggestion(column, known);
  return bad_record("table {} has no column \"{}\"{}", name, abbreviate(column, 100),
                    hint.empty() ? "; it has " + abbreviate(join(known, ", "), 200) : hint);
}

std::string SqlTable::names_of(const ColumnSet& some) const {
  std::vector<std::string> names;
  for (const size_t index : some) names.push_back(sql::quote_name(columns[index].name));
  return join(names, ", ");
}

std::string SqlTable::all_names(std::string_view prefix) const {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const SqlColumn& column : columns) names.push_back(std::string(prefix) + sql::quote_name(column.name));
  return join(names, ", ");
}

}  // namespace weir::connectors
