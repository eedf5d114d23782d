#include "connectors/kafka/debezium.hpp"

#include <algorithm>
#include <charconv>

#include "base/base64.hpp"
#include "base/time_text.hpp"
#include "connectors/changes/change.hpp"
#include "connectors/kafka/debezium_position.hpp"
#include "connectors/stores/keyed_rows.hpp"
#include "connectors/stores/members.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"

namespace weir::connectors::kafka {
namespace {

// `bytes` are a big-endian integer in two's complement.
Value decimal(std::string bytes, int64_t scale, Arena& arena) {
  const bool negative = !bytes.empty() && (bytes[0] & 0x80) != 0;
  if (negative) {
    for (char& byte : bytes) byte = static_cast<char>(~byte);
    for (auto byte = bytes.rbegin(); byte != bytes.rend() && ++*byte == 0;) ++byte;
  }
  std::string text;
  while (bytes.find_first_not_of('\0') != std::string::npos ||
         std::ssize(text) <= std::max<int64_t>(scale, 0)) {
    unsigned rest = 0;
    for (char& byte : bytes) {
      rest = (rest << 8) | static_cast<unsigned char>(byte);
      byte = static_cast<char>(rest / 10);
      rest %= 10;
    }
    text += static_cast<char>('0' + rest);
  }
  if (scale > 0) text.insert(scale, ".");
  if (negative) text += '-';
  std::ranges::reverse(text);
  if (scale < 0) text += fmt::format("e{}", -scale);
  return Value::number_text(arena.copy(text));
}

Result<Value> read_decimal(Value encoded, int64_t scale, Arena& arena) {
  constexpr int64_t most_digits = 16'384;
  if (!encoded.is(Kind::string)) return encoded;  // decimal.format=NUMERIC
  std::optional<std::string> bytes = base64_decode(encoded.text(arena));
  if (!bytes || std::ssize(*bytes) > most_digits / 2 || scale > most_digits || scale < -most_digits)
    return bad_record("a decimal is not base64, or has more than {} digits", most_digits);
  return decimal(std::move(*bytes), scale, arena);
}

// As a PostgreSQL source gives a date, or a timestamp that has no zone.
Value read_time(Value count, std::string_view type, Arena& arena) {
  const Value number = count.is(Kind::number) ? count.parsed_number() : count;
  if (number.form() != Value::Form::integer) return count;
  const int64_t units = number.as_integer();
  if (type == "Date") {
    const std::string text = format_time({.seconds = int64_t{static_cast<int32_t>(units)} * 86'400});
    return Value::string(arena.copy(text.substr(0, text.find('T'))));
  }
  const int64_t per_second = type == "Timestamp"        ? 1'000
                             : type == "MicroTimestamp" ? 1'000'000
                                                        : 1'000'000'000;
  std::string text = format_time(Timestamp::from_units(units, per_second));
  text.pop_back();
  if (text.contains('.')) text.erase(text.find_last_not_of('0') + 1);
  return Value::string(arena.copy(text));
}

// Undoes the encodings that the schema names.
Result<Value> plain_value(Value value, Value schema, Arena& arena) {
  if (value.kind() <= Kind::null || !schema.present()) return value;
  const std::string_view name = text_in(schema, "name", arena);
  const std::string_view type = name.substr(name.rfind('.') + 1);
  if (name == "org.apache.kafka.connect.data.Decimal") {
    const std::string_view text = text_in(member_of(schema, "parameters", arena), "scale", arena);
    int64_t scale = 0;
    std::from_chars(text.begin(), text.end(), scale);
    return read_decimal(value, scale, arena);
  }
  if (name == "io.debezium.data.VariableScaleDecimal")
    return read_decimal(member_of(value, "value", arena), integer_in(value, "scale", arena), arena);
  if (name == "io.debezium.data.Json" && value.is(Kind::string))
    return parse_json(value.text(arena), arena).value_or(value);
  if (value.is(Kind::number) && (type == "Date" || type.ends_with("Timestamp")))
    return read_time(value, type, arena);
  if (const Value items = member_of(schema, "items", arena); items.present() && value.is(Kind::array)) {
    ArrayBuilder elements(arena);
    for (const Value element : value.elements(arena))
      elements.add(WEIR_TRY(plain_value(element, items, arena)));
    return elements.finish();
  }
  for (const Value field : elements_in(schema, "fields", arena)) {
    const std::string_view column = text_in(field, "field", arena);
    const Value given = member_of(value, column, arena);
    const Value plain = WEIR_TRY(plain_value(given, field, arena));
    if (!plain.identical_to(given)) value = with_member(value, Value::string(column), plain, arena);
  }
  return value;
}

struct Described {
  Value payload;
  Value schema;
};

Described unwrap(Value message, Arena& arena) {
  const Value payload = member_of(message, "payload", arena);
  const Value schema = member_of(message, "schema", arena);
  const bool is_wrapped = payload.present() && (schema.present() || payload.is(Kind::object));
  return is_wrapped ? Described{payload, schema} : Described{message};
}

Result<std::string_view> read_key(std::optional<std::string_view> bytes, Arena& arena) {
  if (!bytes)
    return bad_record("the event has no key; Debezium gives one only to a table with a primary key");
  const Result<Value> parsed = parse_json(*bytes, arena);
  if (!parsed) return *bytes;
  const auto [payload, schema] = unwrap(*parsed, arena);
  const Value key = WEIR_TRY(plain_value(payload, schema, arena));
  if (!key.is(Kind::object)) return key_text(key, arena);
  ArrayBuilder parts(arena);
  for (const Member& member : key.members(arena)) parts.add(member.value);
  return key_text(parts.elements().size() == 1 ? parts.elements()[0] : parts.finish(), arena);
}

bool is_unavailable(Value value, Arena& arena) {
  if (value.is(Kind::array)) return value.size(arena) == 1 && is_unavailable(value.element(0, arena), arena);
  return value.is(Kind::string) && (value.raw() == "__debezium_unavailable_value" ||
                                    value.raw() == "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==");
}

Result<Value> read_document(const Described& event, Arena& arena) {
  Value after = member_of(event.payload, "after", arena);
  if (after.is(Kind::string)) after = parse_json(after.text(arena), arena).value_or(Value());  // from MongoDB
  if (!after.is(Kind::object)) return bad_record("the event has no document under \"after\"");
  for (const Member& column : after.members(arena)) {
    if (!is_unavailable(column.value, arena)) continue;
    const Value old = member_of(member_of(event.payload, "before", arena), column.name(), arena);
    if (old.kind() <= Kind::null || is_unavailable(old, arena)) {
      return bad_record(
          "Debezium left out the large column \"{}\"; run ALTER TABLE {} REPLICA IDENTITY FULL;",
          column.name(), text_in(member_of(event.payload, "source", arena), "table", arena));
    }
    after = with_member(after, column.key, old, arena);
  }
  for (const Value field : elements_in(event.schema, "fields", arena)) {
    if (text_in(field, "field", arena) == "after") return plain_value(after, field, arena);
  }
  return after;
}

// Such a connector's events would replace a document with a part of it.
Status check_whole_rows(std::string_view operation, Value source, Arena& arena) {
  if (text_in(source, "connector", arena) == "cassandra")
    return bad_record("Cassandra's events hold only the cells that changed; read them with format: json");
  if (operation == "u" && text_in(source, "value_capture_type", arena).ends_with("NEW_VALUES")) {
    return bad_record(
        "this update holds only the columns that changed; run ALTER CHANGE STREAM {} SET OPTIONS "
        "(value_capture_type = 'NEW_ROW')",
        text_in(source, "change_stream_name", arena));
  }
  return {};
}

// After a crash Debezium repeats events with new times, so only their place in the log shows them to be old.
const Envelope* with_position(const Envelope* envelope, Value source, Arena& arena) {
  const std::string position = debezium_position(source, arena);
  if (position.empty()) return envelope;
  const std::span headers(arena.allocate<Header>(envelope->headers.size() + 1), envelope->headers.size() + 1);
  *std::ranges::copy(envelope->headers, headers.begin()).out = {position_header, arena.copy(position)};
  Envelope* own = arena.make(*envelope);
  own->headers = headers;
  return own;
}

// Debezium emits in commit order, and stamps each event with its own time. That orders a truncate among all
// partitions, for every database; a row's position in the log does not even rise across transactions.
Version version_of(Value event, const Row& row, Arena& arena) {
  int64_t time_ns = integer_in(event, "ts_ns", arena);
  if (time_ns == 0)
    time_ns = std::clamp<int64_t>(integer_in(event, "ts_ms", arena), 0, 9'000'000'000'000) * 1'000'000;
  return {static_cast<uint64_t>(time_ns), static_cast<uint64_t>(row.record->position)};
}

}  // namespace

Result<bool> read_debezium(Row& row, Arena& arena) {
  const Described event = unwrap(row.body, arena);
  if (event.payload.kind() <= Kind::null) return false;  // the tombstone that follows a delete
  const std::string_view operation = text_in(event.payload, "op", arena);
  const Value source = member_of(event.payload, "source", arena);
  WEIR_TRY(check_whole_rows(operation, source, arena));
  if (operation.size() != 1 || !std::string_view("rcudtm").contains(operation))
    return bad_record("this is not a Debezium event: its \"op\" is none of r, c, u, d, t and m");
  if (operation == "m") return false;
  const Version version = version_of(event.payload, row, arena);
  if (operation == "t") {
    row = {Value(), row.record,
           with_position(clearing_envelope(Clearing::truncate, version, arena), source, arena)};
    return true;
  }
  Envelope* envelope = arena.make(*row.envelope);
  envelope->key = WEIR_TRY(read_key(envelope->key, arena));
  envelope->version = version;
  envelope->operation = operation == "d" ? Operation::erase : Operation::upsert;
  if (const int64_t time_ms = integer_in(source, "ts_ms", arena); time_ms > 0)
    envelope->event_time_ms = time_ms;
  row = {operation == "d" ? Value() : WEIR_TRY(read_document(event, arena)), row.record,
         operation == "r" ? envelope : with_position(envelope, source, arena)};
  return true;
}

}  // namespace weir::connectors::kafka
