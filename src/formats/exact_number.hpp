#pragma once

#include <optional>
#include <string_view>

namespace weir::formats {

/// A JSON number as a double, unless that would change any of its digits.
std::optional<double> exact_double(std::string_view number);

}  // namespace weir::formats
