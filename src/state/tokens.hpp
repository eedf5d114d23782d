#pragma once

#include "base/secret.hpp"
#include "state/store.hpp"

namespace weir::state {

/// The console's token: 256 random bits, made on first use, or anew with `replace`.
Result<Secret> console_token(Store& store, bool replace);

}  // namespace weir::state
