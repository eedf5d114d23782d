#include "tools/test/run_case.hpp"

#include <algorithm>
#include <map>

#include "compare/differences.hpp"
#include "config/node_value.hpp"
#include "pipeline/captured_run.hpp"
#include "pipeline/dead_letter.hpp"
#include "record/edit.hpp"
#include "record/keep.hpp"
#include "tools/test/stubs.hpp"

// Outputs and dead letters are both turned into objects, and each expectation into an object of the parts
// that it gives, so that one comparison serves for all.

namespace weir::tools::test {
namespace {

using compare::Difference;

Value optional_text(std::optional<std::string_view> text, Arena& arena) {
  return text ? Value::string_or_bytes(arena.copy(*text)) : Value::null();
}

Value optional_text(const config::Node& node, Arena& arena) {
  return node.type == config::Node::Type::null ? Value::null() : optional_text(node.text, arena);
}

struct Recording final : pipeline::Capture {
  void output(std::string_view sink, const Row& row, std::optional<std::string_view> key) override {
    ObjectBuilder record(arena);
    row.body.present() ? record.set("body", make_constant(row.body, arena))
                       : record.set("tombstone", Value::boolean(true));
    if (key) record.set("key", optional_text(key, arena));
    ObjectBuilder headers(arena);
    for (const auto& [name, value] : row.envelope->headers)
      headers.set(arena.copy(to_lower(name)), optional_text(value, arena));
    if (headers.size() > 0) record.set("headers", headers.finish());
    outputs[std::string(sink)].push_back(record.finish());
  }

  void dead_letter(Value letter) override {
    ObjectBuilder record(arena);
    record.set("input", letter.get("position", arena));
    for (const std::string_view name : {"component", "reason"}) {
      record.set(name, optional_text(pipeline::dead_letter_field(letter, name, arena), arena));
    }
    letters.push_back(record.finish());
  }

  Arena arena;
  std::map<std::string, std::vector<Value>> outputs;
  std::vector<Value> letters;
};

Value expectation(const pipeline::ExpectedOutput& output, Arena& arena) {
  ObjectBuilder record(arena);
  if (output.body) record.set("body", config::to_value(*output.body, arena));
  if (output.tombstone) record.set("tombstone", Value::boolean(true));
  if (output.key) record.set("key", optional_text(*output.key, arena));
  ObjectBuilder headers(arena);
  for (const auto& [name, value] : output.headers)
    headers.set(arena.copy(to_lower(name)), optional_text(value, arena));
  if (headers.size() > 0) record.set("headers", headers.finish());
  return record.finish();
}

Value expectation(const pipeline::ExpectedLetter& letter, Arena& arena) {
  ObjectBuilder record(arena);
  if (letter.input) record.set("input", Value::integer(static_cast<int64_t>(*letter.input)));
  if (letter.component) record.set("component", optional_text(letter.component, arena));
  if (letter.reason) record.set("reason", optional_text(letter.reason, arena));
  return record.finish();
}

// The parts of `actual` that `expected` speaks of. A key or header that it lacks counts as null.
Value relevant_parts(Value expected, Value actual, Arena& arena) {
  ObjectBuilder parts(arena);
  for (const auto& [key, wanted] : expected.members(arena)) {
    const std::string_view name = key.raw();
    Value part = actual.get(name, arena);
    if (name == "key" && !part.present()) part = Value::null();
    if (name == "reason" && part.text(arena).contains(wanted.text(arena))) part = wanted;
    if (name == "headers") {
      ObjectBuilder headers(arena);
      for (const Member& header : wanted.members(arena)) {
        const Value value = part.present() ? part.get(header.name(), arena) : Value();
        headers.set(header.key, value.present() ? value : Value::null());
      }
      part = headers.finish();
    }
    if (part.present()) parts.set(key, part);
  }
  return parts.finish();
}

void compare_lists(std::string_view subject, std::span<const Value> expected, std::span<const Value> actual,
                   Arena& arena, std::vector<Finding>& findings) {
  const auto differences = [&](Value wanted, Value got) {
    return compare::differences(
        wanted, wanted.present() && got.present() ? relevant_parts(wanted, got, arena) : got, arena);
  };
  // Without the ends that agree, one record too few or too many does not spoil all that follow it.
  while (expected.size() != actual.size() && !expected.empty() && !actual.empty() &&
         differences(expected.back(), actual.back()).empty()) {
    expected = expected.first(expected.size() - 1);
    actual = actual.first(actual.size() - 1);
  }
  for (size_t i = 0; i < std::max(expected.size(), actual.size()); ++i) {
    for (const Difference& difference :
         differences(i < expected.size() ? expected[i] : Value(), i < actual.size() ? actual[i] : Value())) {
      findings.push_back({fmt::format("{} {}", subject, i + 1), difference.path == "." ? "" : difference.path,
                          name_of(difference.kind), describe(difference)});
    }
  }
}

std::vector<Finding> judge(const pipeline::Definition& pipeline, const pipeline::TestCase& test,
                           Recording& recording) {
  Arena& arena = recording.arena;
  std::vector<Finding> findings;
  for (const config::SinkEndpoint& sink : pipeline.sinks) {
    std::vector<Value> expected;
    for (const pipeline::ExpectedOutput& output : test.outputs) {
      if (output.sinks.empty() || std::ranges::contains(output.sinks, sink.name))
        expected.push_back(expectation(output, arena));
    }
    const std::string subject =
        pipeline.sinks.size() == 1 ? "record" : fmt::format("sink {}, record", sink.name);
    compare_lists(subject, expected, recording.outputs[sink.name], arena, findings);
  }

  std::vector<Value> letters;
  letters.reserve(test.dead_letters.size());
  for (const pipeline::ExpectedLetter& letter : test.dead_letters)
    letters.push_back(expectation(letter, arena));
  std::ranges::stable_sort(recording.letters, {},
                           [&](Value letter) { return letter.get("input", arena).as_double(); });
  compare_lists("dead letter", letters, recording.letters, arena, findings);
  return findings;
}

}  // namespace

std::string Finding::text() const {
  return printable(redact(fmt::format("{}{}{}: {}", subject, path.empty() ? "" : " at ", path, message)));
}

CaseResult run_case(const pipeline::Definition& pipeline, const pipeline::TestCase& test,
                    pipeline::Workers& workers) {
  const Instant started = Clock::system().now();
  Recording recording;
  const Status ran = pipeline::run_captured(with_stubs(pipeline, test), recording, workers);
  CaseResult result{test.name, Clock::system().now() - started};
  if (ran) {
    result.findings = judge(pipeline, test, recording);
  } else {
    result.findings.push_back({.subject = "the run", .kind = "error", .message = ran.error().message});
  }
  return result;
}

}  // namespace weir::tools::test
