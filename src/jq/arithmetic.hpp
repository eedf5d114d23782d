#pragma once

#include "jq/run.hpp"

// jq's operators. Integers stay exact while they fit 64 bits, and then become doubles.

namespace weir::jq {

Value add(Run& run, Value left, Value right);
Value subtract(Run& run, Value left, Value right);
Value multiply(Run& run, Value left, Value right);
/// Also splits a string.
Value divide(Run& run, Value left, Value right);
Value modulo(Run& run, Value left, Value right);
Value negate(Run& run, Value value);

/// Rounds towards zero, and stops at the ends of the range. NaN is 0.
int64_t truncated(Value number);

/// The same number, as an integer if it is one that a double holds exactly.
Value tidy_number(double number);

/// The number that `text` spells, with its digits kept, or an absent value. Beyond JSON, it may have a plus
/// sign, leading zeros, or no digit on one side of the point.
Value number_from_text(std::string_view text, Arena& arena);

}  // namespace weir::jq
