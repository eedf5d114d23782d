#include "tools/diagnose/batch_reader.hpp"

#include <cmath>

#include "base/text.hpp"
#include "formats/telemetry/documents.hpp"
#include "formats/telemetry/times.hpp"
#include "record/json_reader.hpp"
#include "tools/diagnose/failures.hpp"

namespace weir::tools::diagnose {
namespace {

namespace telemetry = formats::telemetry;

class BatchReader {
 public:
  BatchReader(Batch& batch, const Settings& settings, Analyser& analyser, Arrival& out)
      : batch_(batch),
        arena_(batch.arena()),
        analyser_(analyser),
        out_(out),
        with_logs_(!settings.logs.empty()),
        calls_(settings, analyser.catalog(), batch, out.calls) {}

  void read(Signal signal) {
    if (signal == Signal::traces && calls_.read_table()) return;
    for (const Row& row : batch_.rows) {
      if (Status status = read_row(row, signal); !status) [[unlikely]]
        batch_.refuse(row, std::move(status.error().message));
    }
  }

 private:
  Status read_row(const Row& row, Signal signal) {
    if (row.body.is(Kind::object)) {
      const ByField<Value>& fields = finder_.find(row.body, arena_);
      // A Zipkin span has a trace id and a timestamp too.
      const bool zipkin = !fields[Field::duration_ms].present() && signal == Signal::traces &&
                          row.body.get("id", arena_).present() && row.body.get("traceId", arena_).present();
      if (fields[Field::timestamp].present() && !zipkin) return read_record(fields, signal);
    }
    Status first_failure;
    const bool is_document = telemetry::read_document(row.body, arena_, [&](Signal own, Value record) {
      Status status = read_record(finder_.find(record, arena_), own);
      if (first_failure) first_failure = std::move(status);
    });
    if (is_document || !row.body.present()) return first_failure;
    return row.body.is(Kind::object) ? bad_time({}) : bad_record("it is not an object");
  }

  Status read_record(const ByField<Value>& fields, Signal signal) {
    if (signal == Signal::traces) return calls_.read(fields);
    const std::optional<int64_t> time_us = telemetry::microseconds_of(fields[Field::timestamp], arena_);
    if (!time_us) return bad_time(fields[Field::timestamp]);
    return signal == Signal::metrics ? read_sample(fields, *time_us) : read_line(fields, *time_us);
  }

  std::string_view text(Value value) { return trim(telemetry::text_of(value, arena_)); }

  Status read_sample(const ByField<Value>& fields, int64_t time_us) {
    const std::string_view name = text(fields[Field::name]);
    const std::string_view service = text(fields[Field::service]);
    const std::string_view host = text(fields[Field::host]).empty() ? service : text(fields[Field::host]);
    if (name.empty() || host.empty())
      return bad_record("a metric needs a {}; for other layouts, give a `map`",
                        name.empty() ? "name" : "host");
    const Value value = telemetry::number_of(fields[Field::value], arena_);
    if (!value.present() && !text(fields[Field::value]).empty())
      return bad_record("the value \"{}\" is not a number", abbreviate(text(fields[Field::value]), 60));
    if (!value.present() || !std::isfinite(value.as_double()) || !is_resource(name)) return {};
    const bool counter =
        fields[Field::counter].present() ? is_set(fields[Field::counter], arena_) : name.ends_with("_total");
    out_.readings.emplace_back(std::string(analyser_.catalog().host_at(host)), std::string(service),
                               labelled(name, fields[Field::labels]), time_us, value.as_double(), counter);
    return {};
  }

  bool is_resource(std::string_view name) {
    const auto [place, added] = resources_.try_emplace(hash_of(name));
    if (added) place->second = names_a_resource(name);
    return place->second;
  }

  std::string labelled(std::string_view name, Value labels) {
    if (!labels.is(Kind::object) || labels.size(arena_) == 0) return std::string(name);
    std::vector<std::string> pairs;
    for (const Member& label : labels.members(arena_))
      pairs.push_back(fmt::format("{}={}", label.name(), text(label.value)));
    return fmt::format("{}{{{}}}", name, join(pairs, ","));
  }

  // Shippers wrap a structured line in a record of their own. Its other members would pass for its first
  // words.
  bool unwrap_message(ByField<Value>& fields) {
    Value inner = fields[Field::message];
    if (text(inner).starts_with('{')) inner = parse_json(text(inner), arena_).value_or(inner);
    if (!inner.is(Kind::object)) return false;
    const ByField<Value>& own = message_finder_.find(inner, arena_);
    if (!own[Field::message].present()) return false;
    fields[Field::message] = own[Field::message];
    for (const Field field : {Field::trace_id, Field::span_id, Field::service, Field::level, Field::error}) {
      if (text(fields[field]).empty()) fields[field] = own[field];
    }
    return true;
  }

  // A line that belongs to no request says nothing about one.
  Status read_line(ByField<Value> fields, int64_t time_us) {
    if (!fields[Field::message].present())
      return bad_record("a log line needs a message; for other layouts, give a `map`");
    if (unwrap_message(fields)) unwrap_message(fields);  // a container runtime wraps it once more
    const std::string_view trace = text(fields[Field::trace_id]);
    const std::string_view span = text(fields[Field::span_id]);
    const std::string_view service = text(fields[Field::service]);
    if (trace.empty()) return {};
    std::string_view message = text(fields[Field::message]);
    if (const std::string_view error = text(fields[Field::error]); !error.empty())
      message = arena_.copy(fmt::format("{}: {}", message, error));
    out_.lines.emplace_back(hash_of_id(trace, with_logs_), span.empty() ? 0 : hash_of_id(span, with_logs_),
                            time_us, analyser_.patterns().add(service, text(fields[Field::level]), message),
                            analyser_.catalog().name(service));
    return {};
  }

  Batch& batch_;
  Arena& arena_;
  Analyser& analyser_;
  Arrival& out_;
  const bool with_logs_;
  CallReader calls_;
  FieldFinder finder_;
  FieldFinder message_finder_;
  ByHash<bool> resources_;
};

}  // namespace

void read_batch(Batch& batch, Signal signal, const Settings& settings, Analyser& analyser, Arrival& out) {
  Arena& arena = batch.arena();
  const Value stated = telemetry::member_of(batch.rows.front().record->origin->details, "signal", arena);
  BatchReader(batch, settings, analyser, out)
      .read(telemetry::signal_named(telemetry::text_of(stated, arena)).value_or(signal));
}

}  // namespace weir::tools::diagnose
