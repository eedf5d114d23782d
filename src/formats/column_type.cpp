#include "formats/column_type.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"

namespace weir::formats {
namespace {

int parse_count(std::string_view text) {
  text = trim(text);
  int count = -1;
  return std::from_chars(text.begin(), text.end(), count).ptr == text.end() ? count : -1;
}

}  // namespace

Result<ColumnType> parse_column_type(std::string_view text) {
  constexpr int most_digits = 38;
  constexpr std::string_view decimal = "decimal(";
  // In the order of `ColumnType::Name`.
  const std::array<std::string, 10> names = {"string",    "int32", "int64",        "double", "boolean",
                                             "timestamp", "date",  "decimal(P,S)", "binary", "json"};
  std::string name = to_lower(text);
  const bool optional = name.ends_with('?');
  if (optional) name.pop_back();
  if (name.starts_with(decimal) && name.ends_with(')')) {
    const auto parts =
        split(std::string_view(name).substr(decimal.size(), name.size() - decimal.size() - 1), ',');
    const ColumnType type{ColumnType::Name::decimal, parse_count(parts.front()), parse_count(parts.back()),
                          optional};
    if (parts.size() == 2 && type.precision >= 1 && type.precision <= most_digits && type.scale >= 0 &&
        type.scale <= type.precision) {
      return type;
    }
    return config_error("decimal(P,S) has up to {} digits P, of which S follow the point", most_digits);
  }
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return config_error("unknown type \"{}\"; there are {}", text, join(names, ", "));
  return ColumnType{.name = static_cast<ColumnType::Name>(found - names.begin()), .optional = optional};
}

TypeNotes TypeNotes::of(const Origin& origin) {
  if (origin.details.form() == Value::Form::table_row) {
    if (const auto* notes = dynamic_cast<const TypeNotes*>(&origin.details.table())) return *notes;
  }
  TypeNotes notes;
  notes.details = origin.details;
  return notes;
}

Value TypeNotes::field(uint32_t /*row*/, std::string_view name, Arena& arena) const {
  return details.present() ? details.get(name, arena) : Value();
}

std::span<const Member> TypeNotes::fields(uint32_t /*row*/, Arena& arena) const {
  return details.present() ? details.members(arena) : std::span<const Member>();
}

}  // namespace weir::formats
