#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "metrics/registry.hpp"

// A metric snapshot as the store holds it; docs/state.md gives the format.

namespace weir::state {

/// Descriptions are left out.
std::string snapshot_to_json(const metrics::Snapshot& snapshot);

Result<metrics::Snapshot> snapshot_from_json(std::string_view text);

}  // namespace weir::state
