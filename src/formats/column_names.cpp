#include "formats/column_names.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weir::formats {

ColumnNames::ColumnNames(const ColumnNames& other) {
  for (const std::string& name : other.names_) add(name);
}

void ColumnNames::add_distinct(std::string_view name) {
  const std::string stem = name.empty() ? fmt::format("column_{}", size() + 1) : std::string(name);
  std::string candidate = stem;
  for (size_t number = 2; find(candidate) != missing; ++number)
    candidate = fmt::format("{}_{}", stem, number);
  add(candidate);
}

void ColumnNames::add(std::string_view name) {
  const std::string& kept = names_.emplace_back(name);
  const bool plain =
      std::ranges::none_of(kept, [](uint8_t c) { return c < ' ' || c == '"' || c == '\\' || c == 0x7f; });
  columns_.emplace(kept, size());
  keys_.push_back((plain ? Value::plain_string(kept) : Value::string(kept)).stable());
}

size_t ColumnNames::look_up(std::string_view wanted) const {
  const auto found = columns_.find(wanted);
  return found == columns_.end() ? missing : found->second;
}

}  // namespace weir::formats
