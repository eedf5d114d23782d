#pragma once

#include <string>

#include "base/buffer.hpp"
#include "record/value.hpp"

namespace weir {

/// Appends compact JSON. What was parsed and not touched is copied as bytes. An absent value is `null`.
/// `value` must be within the limits, as everything parsed or kept is.
void write_json(Value value, Buffer& out, Arena& scratch);

/// Appends compact JSON as jq spells it, whatever escapes and repeated keys the input had; numbers keep their
/// digits. Takes any value, and throws `LimitExceeded` past `max_record_bytes` or `max_nesting`.
void write_canonical_json(Value value, Buffer& out, Arena& scratch);

/// A string as it is, anything else as JSON: what `jq -r` prints. Binary stays binary.
void write_raw(Value value, Buffer& out, Arena& scratch);

/// Canonical JSON, for use off the hot path.
std::string to_json(Value value);

}  // namespace weir
