#pragma once

#include "clients/sql/connection.hpp"

namespace weir::state {

/// Applies the migrations that the store lacks. Any number of processes may do so at once. A store that a
/// newer weir has migrated is a `config` error.
Status migrate(sql::Connection& connection);

}  // namespace weir::state
