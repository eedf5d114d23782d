#pragma once

#include "base/error.hpp"
#include "formats/telemetry/records.hpp"

// OTLP's export requests. The records point into the request and `arena`. A histogram or summary becomes
// two samples, `NAME_sum` and `NAME_count`.

namespace weir::formats::telemetry {

/// After an error, some records may have been emitted.
Status read_otlp_protobuf(Signal signal, std::string_view request, Arena& arena, Emit emit);

/// Returns whether `request` is one.
bool read_otlp_json(Value request, Arena& arena, Emit emit);

}  // namespace weir::formats::telemetry
