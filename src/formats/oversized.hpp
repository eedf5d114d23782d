#pragma once

#include <string_view>

namespace weir::formats {

/// Ends the reason for refusing a record that was cut short.
inline constexpr std::string_view only_start_is_kept = "; only its start is kept";

}  // namespace weir::formats
