#include "pipeline/test_case.hpp"

#include <algorithm>
#include <set>

#include "pipeline/definition.hpp"

namespace weir::pipeline {
namespace {

using config::Node;

// One value alone is a list of one.
const Node& item(const Node& list, size_t index) {
  return list.type == Node::Type::list ? list.items[index] : list;
}

Status check_name(const std::string& name, std::span<const std::string> known, std::string_view what,
                  const Node& where) {
  if (std::ranges::contains(known, name)) return {};
  if (known.empty()) return where.error("the pipeline has no {}", what);
  return where.error("the pipeline has no {} named \"{}\"; it has {}", what, name, join(known, ", "));
}

Status check_record(const TestRecord& record) {
  if (record.key && record.key->type > Node::Type::scalar) return record.key->error("a key is text, or null");
  for (const auto& [name, value] : record.headers) {
    if (value.type > Node::Type::scalar) return value.error("a header's value is text, or null");
  }
  return {};
}

Status check_inputs(const TestCase& test, const Node& node) {
  if (test.inputs.empty()) return node.error("a test needs at least one input");
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    const TestInput& input = test.inputs[i];
    if (std::ranges::count(std::array{input.body.has_value(), input.json.has_value(), input.tombstone},
                           true) != 1) {
      return item(node, i).error("an input needs one of \"body\", \"json\" and \"tombstone: true\"");
    }
    WEIR_TRY(check_record(input));
  }
  return {};
}

Status check_outputs(const TestCase& test, const Definition& pipeline, const Node& node) {
  std::vector<std::string> sinks;
  std::ranges::transform(pipeline.sinks, std::back_inserter(sinks), &config::SinkEndpoint::name);
  for (size_t i = 0; i < test.outputs.size(); ++i) {
    const ExpectedOutput& output = test.outputs[i];
    const Node& where = item(node, i);
    if (output.body && output.tombstone) return where.error("a tombstone has no body");
    if (output.sinks.empty() && sinks.size() > 1) {
      return where.error("say with \"sink\" where this record goes: {}", join(sinks, ", "));
    }
    for (const std::string& sink : output.sinks)
      WEIR_TRY(check_name(sink, sinks, "sink", *where.find("sink")));
    WEIR_TRY(check_record(output));
  }
  return {};
}

}  // namespace

void TestRecord::declare(config::Options& options) {
  options.add("body", body, "The body, as YAML or JSON.");
  options.add("tombstone", tombstone, "The record has no body at all.");
  options.add("key", key, "The key; null for none.");
  options.add("headers", headers, "Headers by name.");
}

void TestInput::declare(config::Options& options) {
  TestRecord::declare(options);
  options.add("json", json, "Instead of `body`: text to be parsed as JSON, which may be malformed.");
  options.add("meta", meta, "Members of `$meta`, such as `partition` or `offset`.");
}

void ExpectedOutput::declare(config::Options& options) {
  options.add("sink", sinks,
              "The names of the sinks that get the record. Needed if the pipeline has several.");
  TestRecord::declare(options);
}

void ExpectedLetter::declare(config::Options& options) {
  options.add("input", input, "Which input it came of, counted from 1.").at_least(1);
  options.add("component", component, "The name of the step or sink that rejected it.");
  options.add("reason", reason, "Text that its reason contains.");
}

void TestCase::declare(config::Options& options) {
  options.add("name", name, "What the case shows.").required();
  options.add("input", inputs, "The records that the source gives.").required();
  options.add("lookups", lookups,
              "For each lookup step, by its name: what its store holds, by key. Other keys are misses.");
  options
      .add("expect", outputs, "Every record that the sinks get, in order. Only the parts given are compared.")
      .required();
  options.add("dead_letters", dead_letters, "Every record that is rejected, in the order of the inputs.");
}

Status check_test_cases(const Definition& pipeline, const Node& tests) {
  std::vector<std::string> lookups;
  for (const config::StepEntry& step : pipeline.steps) {
    if (step.kind == "lookup") lookups.push_back(step.name);
  }
  std::set<std::string_view> names;
  for (size_t i = 0; i < pipeline.tests.size(); ++i) {
    const TestCase& test = pipeline.tests[i];
    const Node& node = item(tests, i);
    if (!names.insert(test.name).second) return node.error("two tests are named \"{}\"", test.name);
    WEIR_TRY(check_inputs(test, *node.find("input")));
    WEIR_TRY(check_outputs(test, pipeline, *node.find("expect")));
    for (const auto& [step, table] : test.lookups)
      WEIR_TRY(check_name(step, lookups, "lookup step", *node.find("lookups")));
  }
  return {};
}

}  // namespace weir::pipeline
