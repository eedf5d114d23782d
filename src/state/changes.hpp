#pragma once

#include "state/store.hpp"

// One counter tells every process that something which it may have cached has changed.

namespace weir::state {

/// Call it in the transaction that makes the change.
inline Status announce_change(sql::Connection& connection) {
  return connection.execute("UPDATE weir_changes SET counter = counter + 1", {});
}

inline Result<int64_t> read_change_counter(sql::Connection& connection) {
  return connection.query_integer("SELECT counter FROM weir_changes");
}

}  // namespace weir::state
