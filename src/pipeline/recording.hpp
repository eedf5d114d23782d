#pragma once

#include "base/error.hpp"
#include "record/batch.hpp"

// An entry of a recording is an object with `key`, `headers` and `body`, and for an HTTP request also
// `method`, `path` and `query`. docs/recording.md gives the format.

namespace weir::pipeline {

/// The entry for a row. Its strings may point into the row's batch.
Value make_recording(const Row& row, Arena& arena);

/// The same with its members as text, for CSV and other tables. Binary keys and bodies do not fit.
Result<Value> as_table_row(Value entry, Arena& arena);

/// If the row's body is an entry, in either form, the row that it was made of; any other row as it is. A
/// request's `method`, `path` and `query` are in the variable `$request`. What it adds lives in `arena`.
Result<Row> restore_recording(const Row& row, Arena& arena);

/// Restores each of a decoded batch's rows, and refuses those that are damaged.
void restore_recordings(Batch& batch);

}  // namespace weir::pipeline
