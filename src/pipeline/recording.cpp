#include "pipeline/recording.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "pipeline/stored_bytes.hpp"
#include "record/json_reader.hpp"
#include "record/json_text.hpp"

namespace weir::pipeline {
namespace {

using namespace std::string_view_literals;

constexpr std::array request_members{"method"sv, "path"sv, "query"sv};
constexpr std::array plain_members{"key"sv, "key_base64"sv, "headers"sv, "body"sv, "body_base64"sv};
constexpr std::array members_as_json{"headers"sv, "body"sv, "query"sv};

// An object is easier to read and to query, but cannot hold a repeated name or binary.
Value headers_of(std::span<const Header> headers, Arena& arena) {
  ObjectBuilder object(arena, headers.size());
  for (const Header& header : headers) {
    if (is_utf8(header.name) && is_utf8(header.value.value_or("")))
      object.set(header.name, header.value ? Value::string(*header.value) : Value::null());
  }
  return object.size() == headers.size() ? object.finish() : store_headers(headers, arena);
}

std::optional<std::string_view> text_of(Value value, Arena& arena) {
  if (value.kind() <= Kind::null) return std::nullopt;
  return arena.copy(text_or_json(value, arena));
}

Result<std::span<const Header>> read_headers(Value headers, Arena& arena) {
  if (!headers.is(Kind::object)) return stored_headers(headers, arena);
  std::vector<Header> list;
  for (const Member& header : headers.members(arena))
    list.push_back({header.name(), text_of(header.value, arena)});
  return arena.copy<Header>(list);
}

bool is_request(Value entry, Arena& arena) {
  return entry.get("method", arena).is(Kind::string) && entry.get("path", arena).is(Kind::string);
}

// A request log may have further members, such as the time. Anything else with more is an event of its own.
bool is_entry(Value body, Arena& arena) {
  if (!body.is(Kind::object) || !body.get("headers", arena).present()) return false;
  return is_request(body, arena) ||
         (body.size(arena) > 1 && std::ranges::all_of(body.members(arena), [](const Member& member) {
            return std::ranges::contains(plain_members, member.name());
          }));
}

Result<Value> from_table_row(Value row, Arena& arena) {
  ObjectBuilder entry(arena);
  for (const Member& cell : row.members(arena)) {
    const std::string_view text = text_of(cell.value, arena).value_or("");
    if (text.empty()) continue;
    const bool is_json = std::ranges::contains(members_as_json, cell.name());
    entry.set(cell.key, is_json ? WEIR_TRY(parse_json(text, arena)) : Value::string(text));
  }
  return entry.finish();
}

Value request_variable(Value entry, Arena& arena) {
  ObjectBuilder request(arena);
  for (const std::string_view name : request_members) {
    if (const Value value = entry.get(name, arena); value.present()) request.set(name, value);
  }
  ObjectBuilder variables(arena);
  variables.set("request", request.finish());
  return variables.finish();
}

}  // namespace

Value make_recording(const Row& row, Arena& arena) {
  ObjectBuilder entry(arena);
  const Value variables = row.envelope->variables;
  if (const Value request = variables.present() ? variables.get("request", arena) : Value();
      request.is(Kind::object)) {
    for (const auto& [name, value] : request.members(arena)) entry.set(name, value);
  }
  store_bytes(entry, "key", row.envelope->key, arena);
  entry.set("headers", headers_of(row.envelope->headers, arena));
  if (row.body.form() == Value::Form::bytes) {
    entry.set("body_base64", row.body);
  } else if (row.body.present()) {
    entry.set("body", row.body);
  }
  return entry.finish();
}

Result<Value> as_table_row(Value entry, Arena& arena) {
  ObjectBuilder row(arena);
  for (const Member& member : entry.members(arena)) {
    if (member.name().ends_with("_base64")) return bad_record("it is binary, which needs JSON lines");
    const bool is_json = std::ranges::contains(members_as_json, member.name());
    row.set(member.key, is_json ? Value::string(arena.copy(to_json(member.value))) : member.value);
  }
  if (!entry.get("body", arena).present()) row.set("body", Value::null());
  return row.finish();
}

Result<Row> restore_recording(const Row& row, Arena& arena) {
  if (!is_entry(row.body, arena)) return row;
  const bool in_cells = row.body.get("headers", arena).is(Kind::string);
  const Value entry = in_cells ? WEIR_TRY(from_table_row(row.body, arena)) : row.body;
  Envelope envelope{.key = WEIR_TRY(stored_bytes(entry, "key", arena))};
  if (!envelope.key) envelope.key = text_of(entry.get("key", arena), arena);
  envelope.headers = WEIR_TRY(read_headers(entry.get("headers", arena), arena));
  if (is_request(entry, arena)) envelope.variables = request_variable(entry, arena);
  Value body = entry.get("body", arena);
  if (!body.present()) {
    if (const auto binary = WEIR_TRY(stored_bytes(entry, "body", arena)))
      body = Value::bytes(*binary).stable();
  }
  return Row{body, row.record, arena.make(envelope)};
}

void restore_recordings(Batch& batch) {
  std::vector<Row> restored;
  for (const Row& row : batch.rows) {
    if (auto one = restore_recording(row, batch.arena())) {
      restored.push_back(*one);
    } else {
      batch.refuse(row, "this entry of a recording is damaged: " + one.error().message);
    }
  }
  batch.rows = std::move(restored);
}

}  // namespace weir::pipeline
