#pragma once

#include <optional>
#include <string_view>

#include "record/lane.hpp"

// The headers that a test record carries through every step and sink, beside `test_run_header`.

namespace weir {

/// When the generator planned to send it, in epoch milliseconds, which may have a fraction.
inline constexpr std::string_view test_time_header = "src-timestamp";
/// Its number within the run. What comes of a fan-in has those of all its inputs, separated by commas.
inline constexpr std::string_view test_sequence_header = "load-test-seq";

/// The value of `test_time_header`, if it is a number.
std::optional<double> test_time_ms(const Envelope& envelope);

}  // namespace weir
