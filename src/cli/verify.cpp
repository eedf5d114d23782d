#include "tools/verify/verify.hpp"

#include "base/log.hpp"
#include "base/units.hpp"
#include "cli/command.hpp"
#include "cli/host.hpp"
#include "connectors/changes/feed.hpp"
#include "pipeline/changes.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"

namespace weir::cli {
namespace {

using tools::verify::fault_names;
using tools::verify::Findings;

void add(Findings& all, const Findings& one) {
  all.compared += one.compared;
  all.rejected += one.rejected;
  all.unknown += one.unknown;
  all.in_flight += one.in_flight;
  all.repaired += one.repaired;
  for (size_t fault = 0; fault < all.faults.size(); ++fault) all.faults[fault] += one.faults[fault];
  all.examples.append_range(one.examples);
}

void print_text(std::string_view sink, const Findings& found) {
  fmt::print("{}: compared {}: {} missing, {} extra, {} different", sink, counted(found.compared, "document"),
             found.faults[0], found.faults[1], found.faults[2]);
  if (found.in_flight > 0) fmt::print(", {} in flight", found.in_flight);
  if (found.rejected > 0) fmt::print(", {} rejected by the steps", found.rejected);
  if (found.unknown > 0) fmt::print(", {} not in the topic and so unchecked", found.unknown);
  if (found.repaired > 0) fmt::print("; {} repaired", found.repaired);
  fmt::print("\n");
  for (const auto& [fault, key] : found.examples)
    fmt::print("  {}: {}\n", fault_names[std::to_underlying(fault)], printable(abbreviate(key, 200)));
}

void print_json(const Findings& found, bool passed) {
  Arena arena;
  const auto count = [](uint64_t number) { return Value::integer(static_cast<int64_t>(number)); };
  ArrayBuilder examples(arena);
  for (const auto& [fault, key] : found.examples) {
    ObjectBuilder example(arena);
    example.set("kind", Value::string(fault_names[std::to_underlying(fault)]));
    example.set("key", Value::string_or_bytes(key));
    examples.add(example.finish());
  }
  ObjectBuilder document(arena);
  document.set("verdict", Value::string(passed ? "pass" : "fail"));
  document.set("compared", count(found.compared));
  for (size_t fault = 0; fault < fault_names.size(); ++fault)
    document.set(fault_names[fault], count(found.faults[fault]));
  document.set("in_flight", count(found.in_flight));
  document.set("rejected", count(found.rejected));
  document.set("unchecked", count(found.unknown));
  document.set("repaired", count(found.repaired));
  document.set("examples", examples.finish());
  fmt::print("{}\n", to_json(document.finish()));
}

class VerifyCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("FILE", file_, "A converter's pipeline file.").required();
    arguments.add("--repair", repair_,
                  "Write what is missing or different, and delete what is extra if this converter wrote it.");
    arguments.add(
        "--reader FILE", reader_,
        "For a converter that reads Kafka: the pipeline that feeds its topic, or that reads the same table.");
    arguments.add("--settle DURATION", settle_,
                  "How long changes get to arrive before differences are checked again.");
    declare_library_paths(arguments, scope_.jq.library_paths);
    arguments.add("--json", json_, "Print the result as JSON.");
  }

  Result<Exit> run() override {
    const Result<Duration> settle = parse_duration(settle_);
    if (!settle) return config_error("--settle: {}", settle.error().message);
    const config::Node document = WEIR_TRY(config::load_yaml_file(file_));
    config::Scope scope = scope_;
    pipeline::Definition converter = WEIR_TRY(pipeline::parse_definition(document, scope));
    const bool has_foreign_versions =
        converter.source.spec->url.scheme == "kafka" && pipeline::reads_changes(converter);
    WEIR_TRY(find_database(converter));
    pipeline::Workers workers(pipeline::usable_cores());
    Findings all;
    for (const tools::verify::Target& target : WEIR_TRY(tools::verify::targets_of(converter, document))) {
      const Findings found = WEIR_TRY(
          tools::verify::verify(converter, target, {*settle, repair_, has_foreign_versions}, workers));
      if (!json_) print_text(target.sink.name, found);
      add(all, found);
    }
    const uint64_t left = all.fault_count() - all.repaired;
    if (repair_ && left > 0) {
      log::warning(
          "{} not repaired: a repair deletes only what this converter wrote, and mends a million at a time",
          counted(left, "document"));
    }
    const bool passed = left == 0 && all.rejected == 0;
    if (json_) print_json(all, passed);
    return passed ? Exit::success : Exit::failing_verdict;
  }

 private:
  Status find_database(pipeline::Definition& converter) const {
    if (!reader_.empty()) {
      const pipeline::Definition reader = WEIR_TRY(pipeline::load_definition(reader_, scope_));
      converter.source = reader.source;
      converter.steps.insert_range(converter.steps.begin(), reader.steps);
    }
    if (pipeline::reads_changes(converter)) return {};
    const config::Url& url = converter.source.spec->url;
    if (url.scheme == "kafka")
      return url.node.error(
          "a topic may hold only a tail of the changes; name the pipeline that feeds it with --reader");
    return url.node.error("verify needs a source of changes, as in {{url: ..., changes: NAME}}");
  }

  std::string file_;
  std::string reader_;
  std::string settle_ = "2s";
  bool repair_ = false;
  bool json_ = false;
  config::Scope scope_;
};

const bool registered =
    Commands::add<VerifyCommand>({"verify"}, "Check a converter's target against its source.");

}  // namespace
}  // namespace weir::cli
