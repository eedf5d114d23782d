#pragma once

#include "record/value.hpp"

namespace weir::connectors {

/// The members of a request's `$meta` as they may be stored: without the query's parameters that are named
/// like a credential. Those of other sources stay as they are.
Value without_credentials(Value details, Arena& arena);

}  // namespace weir::connectors
