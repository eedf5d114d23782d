#pragma once

#include <array>
#include <bit>

#include "record/row.hpp"

namespace weir::steps {

/// A keyed step runs on one core, and its rows were parsed on others. Asking for a row's memory a few rows
/// ahead hides the wait for it.
inline void prefetch_ahead(std::span<const Row> rows, const Row& current) {
  constexpr size_t distance = 6;
  constexpr size_t line = 64;
  const size_t next = &current - rows.data() + distance;
  if (next + distance >= rows.size()) return;
  __builtin_prefetch(rows[next + distance].record);
  // A container's first word is the address of its members. For other values the hint is only wasted.
  const auto* members = std::bit_cast<std::array<const char*, 2>>(rows[next].body)[0];
  for (size_t at = 0; at < 3 * line; at += line) {
    __builtin_prefetch(members + at);
    __builtin_prefetch(rows[next].record->bytes.data() + at);
  }
}

}  // namespace weir::steps
