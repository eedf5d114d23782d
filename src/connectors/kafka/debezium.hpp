#pragma once

#include "base/error.hpp"
#include "record/row.hpp"

namespace weir::connectors::kafka {

/// Makes a change of a row whose body is one of Debezium's events, parsed as JSON. Returns false if it is one
/// that changes nothing.
Result<bool> read_debezium(Row& row, Arena& arena);

}  // namespace weir::connectors::kafka
