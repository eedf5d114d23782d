// The input is tried as OTLP's protobuf, as a JSON document of OTLP, Jaeger or Zipkin, and as Prometheus's
// text.

#include "checks.hpp"
#include "formats/telemetry/documents.hpp"
#include "formats/telemetry/exposition.hpp"
#include "formats/telemetry/otlp.hpp"

using namespace weir;
using namespace weir::formats::telemetry;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string_view text = fuzz::as_text(data, size);
  Arena arena;
  const auto emit = [](Signal, Value record) { fuzz::written(record); };
  for (const Signal signal : {Signal::traces, Signal::metrics, Signal::logs})
    std::ignore = read_otlp_protobuf(signal, text, arena, emit);
  if (const Result<Value> document = parse_json(text, arena)) read_document(*document, arena, emit);
  ExpositionReader page({}, arena);
  while (!text.empty()) {
    if (const auto sample = page.read(fuzz::take_part(text)).value_or(std::nullopt))
      fuzz::written(sample->record(arena));
  }
  return 0;
}
