#pragma once

#include "formats/telemetry/records.hpp"

namespace weir::formats::telemetry {

/// Emits the records of an OTLP request, of a Jaeger trace or query result, or of a Zipkin (v2) span or list
/// of them. Returns false if `document` is none of those.
bool read_document(Value document, Arena& arena, Emit emit);

}  // namespace weir::formats::telemetry
