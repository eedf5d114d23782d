#pragma once

#include <cstdint>

#include "base/buffer.hpp"
#include "config/expression.hpp"

// How the keyed steps tell which rows belong together.

namespace weir::steps {

/// Appends the JSON of a row's key, spelled one way, so that equal keys have equal bytes while `1` and `"1"`
/// differ. No output is `null`.
Status write_key(const config::Expression& key, const Row& row, Buffer& out);

/// A row's time in epoch milliseconds, from an expression that gives those or ISO 8601 text.
Result<int64_t> event_time_ms(const config::Expression& time, const Row& row);

}  // namespace weir::steps
