#include "connectors/sql/change_planner.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "record/json_reader.hpp"

namespace weir::connectors {

void ChangePlanner::start_write() {
  constexpr size_t most_statements = 256;
  arena_.reset();
  if (shapes_.size() > most_statements) shapes_.clear();
}

Result<Change> ChangePlanner::plan(Message& message) {
  const auto& row = *static_cast<const EncodedRow*>(message.attachment);
  const std::span cells(arena_.allocate<const Cell*>(table_.columns.size()), table_.columns.size());
  std::ranges::fill(cells, nullptr);
  if (row.erase) {
    if (key_.empty())
      return bad_record("cannot delete from table {}, which has no primary key; give key_columns",
                        table_.name);
    for (const Cell& field : row.cells) {
      const std::optional<size_t> index = table_.find(field.name);
      if (index && std::ranges::contains(key_, *index)) cells[*index] = &field;
    }
  } else {
    WEIR_TRY(place_fields(row.cells, cells));
  }
  const Action action = key_.empty() ? Action::insert : WEIR_TRY(place_key(row, cells));
  ChangeShape& shape = shape_of(action, action == Action::insert || (row.replaces && !row.erase), cells);
  if (action == Action::insert && row.cells.empty()) return bad_record("the record has no fields to write");
  return Change{&message, &shape, cells.data()};
}

Status ChangePlanner::place_fields(std::span<const Cell> fields, std::span<const Cell*> cells) {
  last_places_.resize(std::max(last_places_.size(), fields.size()));
  for (size_t* place = last_places_.data(); const Cell& field : fields) {
    if (!same_bytes(table_.columns[*place].name, field.name)) *place = WEIR_TRY(table_.require(field.name));
    const SqlColumn& column = table_.columns[*place];
    if (column.computed) return bad_record("column \"{}\" is computed, and cannot be written", column.name);
    if (const Cell* other = std::exchange(cells[*place++], &field))
      return bad_record(R"(the fields "{}" and "{}" name the same column)", other->name, field.name);
  }
  return {};
}

Result<ChangeShape::Action> ChangePlanner::place_key(const EncodedRow& row, std::span<const Cell*> cells) {
  const auto missing = [&](size_t index) { return cells[index] == nullptr; };
  const auto made_up = [&](size_t index) { return missing(index) && table_.columns[index].has_default; };
  // A source's key is no reason to overwrite a row of a table that numbers its rows itself.
  if (!row.erase && !row.replaces && !key_is_explicit_ && std::ranges::any_of(key_, made_up))
    return Action::insert;

  if (row.key.present() && (key_is_explicit_ || std::ranges::any_of(key_, missing))) {
    const std::span<const Value> parts = WEIR_TRY(split_key(row.key));
    for (const Value* part = parts.data(); const size_t index : key_) {
      const Cell given = Cell::of(table_.columns[index].name, *part++, arena_);
      if (missing(index)) cells[index] = arena_.make(given);
      if (cells[index]->text != given.text) {
        return bad_record("the key gives {} for column \"{}\", but the record has {}; give key_columns",
                          abbreviate(given.text, 100), given.name, abbreviate(cells[index]->text, 100));
      }
    }
  }
  for (const size_t index : key_) {
    if (missing(index) || cells[index]->value.is(Kind::null))
      return bad_record("the record has no value for the key column \"{}\"", table_.columns[index].name);
  }
  return row.erase ? Action::erase : Action::upsert;
}

// A key of several columns is an array in their order, or an object. It may have travelled as JSON text.
Result<std::span<const Value>> ChangePlanner::split_key(Value key) {
  const std::span parts(arena_.allocate<Value>(key_.size()), key_.size());
  Value whole = key;
  if (key.is(Kind::string) && (key.raw().starts_with('{') || (key_.size() > 1 && key.raw().starts_with('['))))
    whole = parse_json(key.content(arena_), arena_).value_or(key);
  if (whole.is(Kind::array) && whole.size(arena_) == key_.size()) return whole.elements(arena_);
  if (whole.is(Kind::object) && whole.size(arena_) == key_.size()) {
    std::ranges::transform(key_, parts.begin(),
                           [&](size_t index) { return whole.get(table_.columns[index].name, arena_); });
    if (std::ranges::all_of(parts, &Value::present)) return parts;
  }
  if (key_.size() > 1)
    return bad_record("the key must be an array or object with the values of {}", table_.names_of(key_));
  parts[0] = key;
  return parts;
}

ChangeShape& ChangePlanner::shape_of(Action action, bool is_whole, std::span<const Cell*> cells) {
  signature_.resize(cells.size() + 1);
  signature_.back() = static_cast<char>(action);
  // A new row gets null where there is no default. Saying so gives sparse records one shape.
  for (size_t index = 0; index < cells.size(); ++index) {
    signature_[index] =
        static_cast<char>(cells[index] != nullptr || (is_whole && !table_.columns[index].has_default));
  }
  const auto [place, added] = shapes_.try_emplace(signature_, action);
  for (size_t index = 0; added && index < cells.size(); ++index) {
    if (signature_[index] != 0) place->second.columns.push_back(index);
  }
  return place->second;
}

}  // namespace weir::connectors
