#include "formats/telemetry/documents.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/telemetry/otlp.hpp"

namespace weir::formats::telemetry {
namespace {

class DocumentReader {
 public:
  DocumentReader(Arena& arena, Emit emit) : arena_(arena), emit_(emit) {}

  bool read(Value document) {
    if (document.is(Kind::array))
      return std::ranges::all_of(document.elements(arena_), [&](Value item) { return read(item); });
    if (get(document, "traceId").present() && get(document, "id").present()) {
      zipkin_span(document);
    } else if (const Value spans = get(document, "spans"); spans.is(Kind::array)) {
      for (const Value span : spans.elements(arena_)) jaeger_span(span, get(document, "processes"));
    } else if (const Value data = get(document, "data"); data.kind() >= Kind::array) {
      return read(data);
    } else {
      return read_otlp_json(get(document, "result").present() ? get(document, "result") : document, arena_,
                            emit_);
    }
    return true;
  }

 private:
  Value get(Value object, std::string_view name) { return member_of(object, name, arena_); }
  std::string_view text(Value object, std::string_view name) { return text_of(get(object, name), arena_); }
  std::string_view id(Value object, std::string_view name) { return id_of(get(object, name), arena_); }
  int64_t integer(Value object, std::string_view name) { return integer_of(get(object, name), arena_); }

  void zipkin_span(Value object) {
    const Value local = get(object, "localEndpoint");
    Span span;
    span.trace_id = id(object, "traceId");
    span.span_id = id(object, "id");
    span.parent_id = id(object, "parentId");
    span.start_us = integer(object, "timestamp");
    span.duration_ms = static_cast<double>(integer(object, "duration")) / 1000;
    span.reporter.service = text(local, "serviceName");
    span.reporter.host = text(local, get(local, "ipv4").present() ? "ipv4" : "ipv6");
    span.method = text(object, "name");
    span.kind = arena_.copy(std::string_view(to_lower(text(object, "kind"))));
    span.peer = text(get(object, "remoteEndpoint"), "serviceName");
    if (const Value tags = get(object, "tags"); tags.is(Kind::object)) {
      for (const Member& tag : tags.members(arena_)) span.note(tag.name(), tag.value, arena_);
    }
    if (span.start_us == 0) {
      // A span that was reported in parts has its time in only one of them.
      for (const Value annotation : elements_of(get(object, "annotations"), arena_))
        span.start_us = integer(annotation, "timestamp");
    }
    emit_(Signal::traces, span.record(arena_));
  }

  void jaeger_span(Value object, Value processes) {
    Value process = get(object, "process");
    if (!process.is(Kind::object)) process = get(processes, text(object, "processID"));
    Span span;
    span.trace_id = id(object, "traceID");
    span.span_id = id(object, "spanID");
    span.parent_id = id(object, "parentSpanID");
    for (const Value reference : elements_of(get(object, "references"), arena_)) {
      if (span.parent_id.empty() || text(reference, "refType") == "CHILD_OF")
        span.parent_id = id(reference, "spanID");
    }
    span.start_us = integer(object, "startTime");
    span.duration_ms = static_cast<double>(integer(object, "duration")) / 1000;
    span.method = text(object, "operationName");
    span.reporter.service = text(process, "serviceName");
    note_tags(process, span.reporter);
    note_tags(object, span);
    emit_(Signal::traces, span.record(arena_));
  }

  void note_tags(Value owner, auto& target) {
    for (const Value tag : elements_of(get(owner, "tags"), arena_))
      target.note(text(tag, "key"), get(tag, "value"), arena_);
  }

  Arena& arena_;
  Emit emit_;
};

}  // namespace

bool read_document(Value document, Arena& arena, Emit emit) {
  return DocumentReader(arena, emit).read(document);
}

}  // namespace weir::formats::telemetry
