#pragma once

#include <string>
#include <vector>

#include "record/value.hpp"

namespace weir::compare {

/// One place where two values differ. The values point into those that were compared.
struct Difference {
  enum class Kind : uint8_t { changed, type, missing, extra };

  std::string path;  ///< As jq spells it: `.items[0].price`, or `.` for the whole value.
  Kind kind;
  Value expected;  ///< Absent if `extra`.
  Value actual;    ///< Absent if `missing`.
};

std::string_view name_of(Difference::Kind kind);

/// Every place where `actual` departs from `expected`. The order of keys never matters, and that of arrays
/// does. Numbers are compared by value, with all their digits. Either side may be absent.
std::vector<Difference> differences(Value expected, Value actual, Arena& scratch);

/// `expected 5, got 6`, on one line of a readable length.
std::string describe(const Difference& difference);

}  // namespace weir::compare
