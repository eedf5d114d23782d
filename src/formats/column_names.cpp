#include "formats/column_names.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weir::formats {

ColumnNames::ColumnNames(const ColumnNames& other) {
  for (const std::string& name : other.names_) add(name);
}

void ColumnNames::add_distinct(std::string_view name) {
  const std::string stem = name.empty() ? fmt::format("column_{}", size() + 1) : std::string(name);
  const auto numbered = [&](size_t number) {
    return number == 1 ? stem : fmt::format("{}_{}", stem, number);
  };
  const auto is_taken = [&](size_t number) { return find(numbered(number)) != missing; };
  constexpr size_t most_tried_in_turn = 16;
  size_t number = 1;
  while (is_taken(number)) {
    size_t stride = 1;  // a long run of taken numbers is leapt over
    while (number >= most_tried_in_turn && is_taken(number + (2 * stride))) stride *= 2;
    number += stride;
  }
  add(numbered(number));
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
