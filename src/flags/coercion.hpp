#pragma once

#include <compare>
#include <string_view>

#include "record/value.hpp"

// JsonLogic compares and converts values as JavaScript does.

namespace weir::flags {

/// All but null, false, 0, NaN, "" and, unlike in JavaScript, the empty array.
bool is_truthy(Value value, Arena& scratch);

/// NaN if it does not stand for a number.
double to_number(Value value, Arena& scratch);

/// Null is empty, and an array is its elements with commas between them.
std::string_view to_text(Value value, Arena& scratch);

bool strictly_equal(Value left, Value right, Arena& scratch);
bool loosely_equal(Value left, Value right, Arena& scratch);

/// Two strings by their bytes, and anything else as numbers.
std::partial_ordering loose_order(Value left, Value right, Arena& scratch);

/// `left` followed by `right`.
std::string_view concatenate(std::string_view left, std::string_view right, Arena& scratch);

}  // namespace weir::flags
