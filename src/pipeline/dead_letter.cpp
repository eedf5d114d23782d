#include "pipeline/dead_letter.hpp"

#include <fmt/chrono.h>

#include "connectors/changes/change.hpp"
#include "connectors/http/credentials.hpp"
#include "formats/column_type.hpp"
#include "pipeline/stored_bytes.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "record/keep.hpp"
#include "record/long_json.hpp"

namespace weir::pipeline {
namespace {

constexpr size_t longest_reason = 4096;

class LetterWriter {
 public:
  explicit LetterWriter(Arena& arena) : arena_(arena), object_(arena, 20) {}

  void set(std::string_view name, Value value) { object_.set(name, value); }
  void text(std::string_view name, std::string_view text) {
    set(name, Value::string(arena_.copy(is_utf8(text) ? text : printable(text))));
  }
  void bytes(std::string_view name, std::optional<std::string_view> bytes) {
    store_bytes(object_, name, bytes, arena_);
  }
  Value finish() const { return object_.finish(); }

 private:
  Arena& arena_;
  ObjectBuilder object_;
};

// Letters come in runs with one time.
std::string_view time_text(int64_t epoch_ms) {
  thread_local std::pair<int64_t, std::string> last;
  if (last.second.empty() || last.first != epoch_ms) {
    const std::chrono::sys_time<std::chrono::milliseconds> time{std::chrono::milliseconds(epoch_ms)};
    last = {epoch_ms, fmt::format("{:%FT%T}Z", time)};
  }
  return last.second;
}

void write_body(const Refusal& refusal, LetterWriter& letter, Arena& arena) {
  const Row& row = refusal.row;
  const bool binary = row.body.form() == Value::Form::bytes;
  if (binary || (refusal.component == source_name && !row.record->bytes.empty())) {
    letter.bytes("body", binary ? row.body.raw() : row.record->bytes);
    letter.text("body_format", "raw");
  } else if (row.body.present()) {
    thread_local Buffer json;
    json.clear();
    write_json(row.body, json, arena);
    letter.text("body", json.view());
    letter.text("body_format", "json");
  } else {
    letter.set("body", Value::null());
  }
}

void write_envelope(const Envelope& envelope, LetterWriter& letter, Arena& arena) {
  letter.bytes("key", envelope.key);
  letter.set("headers", store_headers(envelope.headers, arena));
  if (envelope.variables.present()) letter.set("variables", make_constant(envelope.variables, arena));
  if (envelope.operation == Operation::erase) letter.text("operation", "delete");
  if (envelope.version) letter.text("version", connectors::version_text(*envelope.version, arena));
  if (envelope.event_time_ms) letter.set("timestamp", Value::integer(*envelope.event_time_ms));
}

Value member(Value object, std::string_view name, Kind kind, Arena& arena) {
  const Value value = object.is(Kind::object) ? object.get(name, arena) : Value();
  return value.is(kind) ? value : Value();
}

std::optional<int64_t> read_integer(Value object, std::string_view name, Arena& arena) {
  const Value number = member(object, name, Kind::number, arena).parsed_number();
  return number.form() == Value::Form::integer ? std::optional(number.as_integer()) : std::nullopt;
}

Result<Envelope> read_envelope(Value letter, Arena& arena) {
  const auto headers = WEIR_TRY(stored_headers(member(letter, "headers", Kind::array, arena), arena));
  const auto key = WEIR_TRY(stored_bytes(letter, "key", arena));
  return Envelope{.key = key,
                  .headers = headers,
                  .variables = member(letter, "variables", Kind::object, arena),
                  .operation = dead_letter_field(letter, "operation", arena) == "delete" ? Operation::erase
                                                                                         : Operation::upsert,
                  .version = connectors::parse_version(dead_letter_field(letter, "version", arena)),
                  .event_time_ms = read_integer(letter, "timestamp", arena)};
}

Value read_details(Value letter, Arena& arena) {
  formats::TypeNotes notes;
  notes.details = member(letter, "meta", Kind::object, arena);
  notes.is_text = member(letter, "text_fields", Kind::boolean, arena).present();
  return notes.is_text ? notes.store(arena) : notes.details;
}

}  // namespace

Value make_dead_letter(const Refusal& refusal, const Definition& pipeline, const Lane& lane, int64_t epoch_ms,
                       Arena& arena) {
  const Record& record = *refusal.row.record;
  LetterWriter letter(arena);
  letter.text("time", time_text(epoch_ms));
  letter.text("pipeline", pipeline.name);
  letter.text("lane", lane.kind());
  if (!lane.is_production()) letter.text("run", lane.run());
  letter.text("component", refusal.component);
  if (!refusal.code.empty()) letter.text("code", refusal.code);
  letter.text("reason", abbreviate(redact(refusal.reason), longest_reason));
  letter.text("origin", record.origin->name);
  letter.set("position", Value::integer(record.position));
  letter.text("position_name", record.origin->position_name);
  write_body(refusal, letter, arena);
  if (formats::TypeNotes::of(*record.origin).is_text) letter.set("text_fields", Value::boolean(true));
  write_envelope(*refusal.row.envelope, letter, arena);
  if (const Value details = record.origin->details; details.present() && details.size(arena) > 0)
    letter.set("meta", make_constant(connectors::without_credentials(details, arena), arena));
  if (!pipeline.file.empty()) letter.text("pipeline_file", pipeline.file.native());
  return letter.finish();
}

std::string_view dead_letter_field(Value letter, std::string_view name, Arena& arena) {
  const Value text = member(letter, name, Kind::string, arena);
  return text.present() ? text.text(arena) : std::string_view();
}

Result<Row> restore_dead_letter(Value letter, Batch& batch) {
  Arena& arena = batch.arena();
  const auto bytes = WEIR_TRY(stored_bytes(letter, "body", arena));
  Value body = bytes ? Value::bytes(*bytes).stable() : Value();
  const bool is_json = bytes && dead_letter_field(letter, "body_format", arena) == "json";
  if (is_json) body = WEIR_TRY(parse_long_json(*bytes, arena));
  // What a source refuses as JSON had no bytes of its own.
  const bool has_bytes = bytes && !(is_json && dead_letter_field(letter, "component", arena) == source_name);
  const Origin* origin =
      arena.make(Origin{dead_letter_field(letter, "origin", arena),
                        dead_letter_field(letter, "position_name", arena), read_details(letter, arena)});
  const Envelope* envelope = arena.make(WEIR_TRY(read_envelope(letter, arena)));
  return batch.make_row(body, has_bytes ? *bytes : "", origin,
                        read_integer(letter, "position", arena).value_or(0), envelope);
}

}  // namespace weir::pipeline
