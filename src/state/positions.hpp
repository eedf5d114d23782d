#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "state/store.hpp"

// Positions of sources whose own system cannot keep them. Keys and positions are any bytes.

namespace weir::state {

Result<std::optional<std::string>> load_position(Store& store, std::string_view owner, std::string_view key);

/// Durable on return.
Status save_position(Store& store, std::string_view owner, std::string_view key, std::string_view position);

}  // namespace weir::state
