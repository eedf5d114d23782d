#pragma once

#include <string_view>

// A refusal with several codes has them between commas, and its reason has a line for each, in their order.

namespace weir::codes {

inline constexpr std::string_view invalid_schema = "INVALID_SCHEMA";
inline constexpr std::string_view required_fields_null = "REQUIRED_FIELDS_NULL";
inline constexpr std::string_view unreadable_file = "UNREADABLE_FILE";
/// Stands in a report for a refusal that has no code.
inline constexpr std::string_view rejected = "REJECTED";

}  // namespace weir::codes
