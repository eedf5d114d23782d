#include "connectors/sql/change.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "record/json_text.hpp"

namespace weir::connectors {

Cell Cell::of(std::string_view name, Value value, Arena& arena) {
  if (value.is(Kind::string)) return {name, value, value.text(arena)};
  if (value.form() == Value::Form::number_text) return {name, value, value.raw()};
  if (const std::optional<std::string_view> source = value.compact_source()) return {name, value, *source};
  const std::string_view text = json_text(value, arena);
  return {name, text == "null" ? Value::null() : value, text};  // NaN is written as null too
}

std::string_view Cell::json(Arena& arena) const {
  return value.is(Kind::string) ? json_text(value, arena) : text;
}

std::string conflict_clause(const SqlTable& table, const ColumnSet& key, const ChangeShape& shape) {
  if (shape.action != ChangeShape::Action::upsert) return {};
  std::vector<std::string> updates;
  for (const size_t index : shape.columns) {
    if (!std::ranges::contains(key, index))
      updates.push_back(fmt::format("{0} = excluded.{0}", table.names_of({index})));
  }
  return fmt::format(" ON CONFLICT ({}) DO {}", table.names_of(key),
                     updates.empty() ? "NOTHING" : "UPDATE SET " + join(updates, ", "));
}

}  // namespace weir::connectors
