#include "formats/telemetry/otlp.hpp"

#include "formats/telemetry/otlp_messages.hpp"
#include "record/edit.hpp"

namespace weir::formats::telemetry {
namespace {

using namespace std::string_view_literals;

// The three levels of a request, for each signal.
struct Nesting {
  Key resources;
  Key scopes;
  Key items;
};
constexpr std::array nestings{
    Nesting{{1, "resourceSpans"}, {2, "scopeSpans"}, {2, "spans"}},
    Nesting{{1, "resourceMetrics"}, {2, "scopeMetrics"}, {2, "metrics"}},
    Nesting{{1, "resourceLogs"}, {2, "scopeLogs"}, {2, "logRecords"}},
};

constexpr std::array kind_choices{"UNSPECIFIED"sv, "INTERNAL"sv, "SERVER"sv,
                                  "CLIENT"sv,      "PRODUCER"sv, "CONSUMER"sv};
constexpr std::array kind_names{""sv, "internal"sv, "server"sv, "client"sv, "producer"sv, "consumer"sv};
constexpr std::array status_choices{"UNSET"sv, "OK"sv, "ERROR"sv};
constexpr size_t status_error = 2;
constexpr std::array temporality_choices{"UNSPECIFIED"sv, "DELTA"sv, "CUMULATIVE"sv};
constexpr size_t cumulative = 2;

constexpr Key attribute_key{1, "key"};
constexpr Key attribute_value{2, "value"};
constexpr Key data_points{1, "dataPoints"};

template <class Message>
class Walk {
 public:
  Walk(Arena& arena, Emit emit) : arena_(arena), emit_(emit) {}

  void request(Signal signal, const Message& request) {
    const Nesting& nesting = nestings[std::to_underlying(signal)];
    request.each(nesting.resources, [&](const Message& resource) {
      reporter_ = {};
      resource.message({1, "resource"}).each({1, "attributes"}, [&](const Message& attribute) {
        reporter_.note(attribute.raw(attribute_key), scalar(attribute.message(attribute_value)), arena_);
      });
      resource.each(nesting.scopes, [&](const Message& scope) {
        scope.each(nesting.items, [&](const Message& item) {
          signal == Signal::traces ? span(item) : signal == Signal::metrics ? metric(item) : log_line(item);
        });
      });
    });
  }

 private:
  static Value scalar(const Message& any) {
    if (constexpr Key key{1, "stringValue"}; any.has(key)) return Value::string(any.text(key));
    if (constexpr Key key{3, "intValue"}; any.has(key)) return Value::integer(any.integer(key));
    if (constexpr Key key{2, "boolValue"}; any.has(key)) return Value::boolean(any.integer(key) != 0);
    if (constexpr Key key{4, "doubleValue"}; any.has(key)) return Value::real(any.real(key));
    return Value::null();
  }

  // Inlined whole, so that each key is compared as a constant.
  [[gnu::flatten]] void span(const Message& message) {
    const int64_t start_ns = message.integer({7, "startTimeUnixNano"});
    const int64_t end_ns = message.integer({8, "endTimeUnixNano"});
    const size_t kind = message.choice({6, "kind"}, kind_choices);
    Span span;
    span.trace_id = message.id({1, "traceId"});
    span.span_id = message.id({2, "spanId"});
    span.parent_id = message.id({4, "parentSpanId"});
    span.start_us = start_ns / 1000;
    span.duration_ms = start_ns >= 0 && end_ns > start_ns ? static_cast<double>(end_ns - start_ns) / 1e6 : 0;
    span.reporter = reporter_;
    span.method = message.text({5, "name"});
    span.kind = kind < kind_names.size() ? kind_names[kind] : "";
    span.error = message.message({15, "status"}).choice({3, "code"}, status_choices) == status_error;
    message.each({9, "attributes"}, [&](const Message& attribute) {
      const std::string_view key = attribute.raw(attribute_key);
      if (Span::wants(key)) span.note(key, scalar(attribute.message(attribute_value)), arena_);
    });
    emit_(Signal::traces, span.record(arena_));
  }

  void metric(const Message& message) {
    const std::string_view name = message.text({1, "name"});
    const auto is_cumulative = [](const Message& data) {
      return data.choice({2, "aggregationTemporality"}, temporality_choices) == cumulative;
    };
    const Message sum = message.message({7, "sum"});
    const Message histogram = message.message({9, "histogram"});
    const Message exponential = message.message({10, "exponentialHistogram"});
    numbers(name, message.message({5, "gauge"}), false);
    numbers(name, sum, is_cumulative(sum) && sum.integer({3, "isMonotonic"}) != 0);
    totals(name, histogram, 9, is_cumulative(histogram));
    totals(name, exponential, 1, is_cumulative(exponential));
    totals(name, message.message({11, "summary"}), 7, true);
  }

  Sample sample_at(const Message& point, uint32_t attributes_number, bool counter) {
    ObjectBuilder labels(arena_, 4);
    point.each({attributes_number, "attributes"}, [&](const Message& attribute) {
      labels.set(attribute.text(attribute_key), scalar(attribute.message(attribute_value)));
    });
    return {.time_us = point.integer({3, "timeUnixNano"}) / 1000,
            .reporter = reporter_,
            .counter = counter,
            .labels = labels.size() > 0 ? labels.finish() : Value()};
  }

  void numbers(std::string_view name, const Message& data, bool counter) {
    data.each(data_points, [&](const Message& point) {
      constexpr Key real{4, "asDouble"};
      constexpr Key integer{6, "asInt"};
      if (!point.has(real) && !point.has(integer)) return;
      Sample sample = sample_at(point, 7, counter);
      sample.name = name;
      sample.value = point.has(real) ? point.real(real) : static_cast<double>(point.integer(integer));
      emit_(Signal::metrics, sample.record(arena_));
    });
  }

  void totals(std::string_view name, const Message& data, uint32_t attributes_number, bool counter) {
    data.each(data_points, [&](const Message& point) {
      Sample sample = sample_at(point, attributes_number, counter);
      const auto emit = [&](std::string_view suffix, double value) {
        sample.name = arena_.copy(std::string_view(fmt::format("{}{}", name, suffix)));
        sample.value = value;
        emit_(Signal::metrics, sample.record(arena_));
      };
      emit("_sum", point.real({5, "sum"}));
      emit("_count", static_cast<double>(point.integer({4, "count"})));
    });
  }

  void log_line(const Message& message) {
    const int64_t time_ns = message.integer({1, "timeUnixNano"});
    const LogLine line{
        .time_us = (time_ns != 0 ? time_ns : message.integer({11, "observedTimeUnixNano"})) / 1000,
        .trace_id = message.id({9, "traceId"}),
        .span_id = message.id({10, "spanId"}),
        .reporter = reporter_,
        .level = message.text({3, "severityText"}),
        .message = text_of(scalar(message.message({5, "body"})), arena_)};
    emit_(Signal::logs, line.record(arena_));
  }

  Arena& arena_;
  Emit emit_;
  Reporter reporter_;
};

}  // namespace

Status read_otlp_protobuf(Signal signal, std::string_view request, Arena& arena, Emit emit) {
  try {
    Walk<ProtobufMessage>(arena, emit).request(signal, {request, arena});
  } catch (const protobuf::Malformed& error) {
    return bad_record("invalid protobuf: {}", error.what());
  }
  return {};
}

bool read_otlp_json(Value request, Arena& arena, Emit emit) {
  const JsonMessage message(request, arena);
  bool known = false;
  for (const Signal signal : {Signal::traces, Signal::metrics, Signal::logs}) {
    known |= message.has(nestings[std::to_underlying(signal)].resources);
    Walk<JsonMessage>(arena, emit).request(signal, message);
  }
  return known;
}

}  // namespace weir::formats::telemetry
