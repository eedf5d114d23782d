#pragma once

#include <string>

#include "record/value.hpp"

namespace weir::connectors::kafka {

/// The `position_header` of the Debezium event that has this `source` block. Empty if that tells of no place
/// or time, as for a snapshot's row.
std::string debezium_position(Value source, Arena& arena);

}  // namespace weir::connectors::kafka
