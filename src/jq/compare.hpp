#pragma once

#include "jq/run.hpp"

namespace weir::jq {

/// jq's total order: negative, zero or positive. NaN is below every number, and below itself.
int compare(Run& run, Value left, Value right);

/// A number in a type that holds every 64-bit integer exactly.
long double widened(Value number);

bool equal_in_depth(Run& run, Value left, Value right);

[[gnu::always_inline]] inline bool equal(Run& run, Value left, Value right) {
  const auto is_utf8 = [](Value value) {
    return value.form() == Form::string || value.form() == Form::plain_string;
  };
  if (is_utf8(left) && is_utf8(right)) return same_bytes(left.raw(), right.raw());
  return left.kind() == right.kind() && equal_in_depth(run, left, right);
}

struct Sorted {
  std::span<Value> values;
  std::span<Value> keys;  ///< Only to be compared.
};
/// Copies of both, in the order of the keys. The sort is stable.
Sorted sort_by_keys(Run& run, std::span<const Value> values, std::span<const Value> keys);

/// A copy of an object's members, in the order of their keys.
std::span<Member> sorted_members(Run& run, Value object);

}  // namespace weir::jq
