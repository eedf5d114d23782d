#pragma once

#include "connectors/sql/table.hpp"
#include "connectors/stores/keyed_rows.hpp"

namespace weir::connectors {

/// The `$key` of a row that has a member for each column: the value of one, or an array of several.
inline std::string_view row_key(const Member* members, const ColumnSet& key, Arena& arena) {
  if (key.size() == 1) return key_text(members[key[0]].value, arena);
  auto* parts = arena.allocate<Value>(key.size());
  for (size_t part = 0; part < key.size(); ++part) parts[part] = members[key[part]].value;
  return key_text(Value::array({parts, key.size()}), arena);
}

}  // namespace weir::connectors
