#include "pipeline/handling.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_text.hpp"
#include "record/stamps.hpp"

namespace weir::pipeline {
namespace {

constexpr std::array<std::string_view, 9> outcome_members{
    "id", "status", "output", "key", "headers", "sink", "error", "duration_ms", "pending"};

std::string json_of(Value value, Arena& scratch) {
  return std::string(value.present() ? json_text(value, scratch) : "");
}

std::string text_of(Value value, Arena& scratch) {
  if (value.kind() <= Kind::null) return {};
  return text_or_json(value, scratch);
}

std::string json_without_stamps(Value headers, Arena& scratch) {
  if (!headers.is(Kind::object)) return {};
  ObjectBuilder own(scratch);
  for (const Member& header : headers.members(scratch)) {
    if (!is_stamp(header.name())) own.set(scratch.copy(to_lower(header.name())), header.value);
  }
  return own.size() == 0 ? "" : json_of(own.finish(), scratch);
}

}  // namespace

bool is_stamp(std::string_view header) {
  return std::ranges::any_of(
      std::array{test_run_header, test_time_header, test_sequence_header, affinity_name},
      [&](std::string_view stamp) { return equals_ignoring_case(header, stamp); });
}

Value headers_object(std::span<const Header> headers, Arena& arena) {
  ObjectBuilder object(arena, headers.size());
  for (const auto& [name, value] : headers) {
    const std::string_view lower = arena.copy(to_lower(is_utf8(name) ? std::string(name) : printable(name)));
    Value now = value ? Value::string_or_bytes(*value) : Value::null();
    if (const Value earlier = object.finish().get(lower, arena); earlier.present())
      now = Value::string(arena.copy(text_of(earlier, arena) + ", " + text_of(now, arena)));
    object.set(lower, now);
  }
  return object.finish();
}

Status Handling::add(Value outcome, Arena& scratch) {
  if (!outcome.is(Kind::object))
    return bad_record("an outcome must be an object, but one is {}", kind_name(outcome.kind()));
  for (const Member& member : outcome.members(scratch)) {
    if (std::ranges::contains(outcome_members, member.name())) continue;
    return bad_record(
        "an outcome has the unknown member \"{}\"; it may have id, status, output, key, headers, sink, "
        "error, duration_ms and pending",
        member.name());
  }
  const auto part = [&](std::string_view name) { return outcome.get(name, scratch); };
  if (part("pending").truthy()) {
    timed_out = answers == 0;
    return {};
  }
  timed_out = false;
  ++answers;
  if (part("status").kind() > Kind::null) status = text_of(part("status"), scratch);
  if (part("output").present() || part("sink").present()) {
    outputs.push_back({text_of(part("sink"), scratch), json_of(part("output"), scratch),
                       part("key").is(Kind::null) ? "" : json_of(part("key"), scratch),
                       json_without_stamps(part("headers"), scratch)});
  }
  if (const Value error = part("error"); error.truthy()) {
    errors.push_back(text_of(error, scratch));
    failed = true;
  }
  if (const Value time = part("duration_ms"); time.is(Kind::number)) seconds = time.as_double() / 1000;
  return {};
}

void Handling::add_output(std::string_view sink, const Row& row, std::optional<std::string_view> key,
                          Arena& scratch) {
  const std::span<const Header> headers = row.envelope->headers;
  outputs.push_back({std::string(sink), json_of(row.body, scratch),
                     key ? json_of(Value::string_or_bytes(*key), scratch) : "",
                     std::ranges::all_of(headers, is_stamp, &Header::name)
                         ? ""
                         : json_without_stamps(headers_object(headers, scratch), scratch)});
}

std::vector<Value> Handling::as_outcomes(Value id, Arena& arena) const {
  std::vector<Value> outcomes;
  for (size_t i = 0; i < std::max({outputs.size(), errors.size(), size_t{1}}); ++i) {
    ObjectBuilder outcome(arena);
    const auto set_json = [&](std::string_view name, const std::string& json) {
      if (!json.empty()) outcome.set(name, parse_json(json, arena).value_or(Value::null()));
    };
    outcome.set("id", id);
    if (i < outputs.size()) {
      outcome.set("sink", Value::string(outputs[i].sink));
      set_json("output", outputs[i].body);
      set_json("key", outputs[i].key);
      set_json("headers", outputs[i].headers);
    }
    if (i < errors.size()) outcome.set("error", Value::string(errors[i]));
    if (seconds) outcome.set("duration_ms", Value::real(*seconds * 1000));
    outcomes.push_back(outcome.finish());
  }
  return outcomes;
}

}  // namespace weir::pipeline
