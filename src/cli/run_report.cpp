#include "cli/run_report.hpp"

#include <algorithm>

#include "pipeline/summary.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"

namespace weir::cli {
namespace {

using Member = pipeline::Workflow::Member;

Value as_json(const pipeline::Definition& definition, const Status& result, const pipeline::Summary& summary,
              Arena& arena) {
  const auto count = [](uint64_t number) { return Value::integer(static_cast<int64_t>(number)); };
  ObjectBuilder sinks(arena);
  for (const auto& [name, delivered] : summary.delivered_by_sink)
    sinks.set(arena.copy(name), count(delivered));
  ObjectBuilder object(arena);
  object.set("name", Value::string(definition.name));
  object.set("error",
             result ? Value::null() : Value::string(arena.copy(printable(redact(result.error().message)))));
  object.set("received", count(summary.received));
  object.set("delivered", count(summary.delivered));
  object.set("filtered", count(summary.filtered));
  object.set("dead_lettered", count(summary.dead_lettered));
  object.set("returned", count(summary.returned));
  object.set("discarded", count(summary.discarded));
  object.set("bytes_read", count(summary.bytes_read));
  object.set("bytes_written", count(summary.bytes_written));
  object.set("delivered_by_sink", sinks.finish());
  return object.finish();
}

}  // namespace

Exit report_run(const pipeline::Workflow& workflow, const metrics::Snapshot& metrics, Duration elapsed,
                bool json) {
  const bool any_ran = std::ranges::any_of(workflow.members(),
                                           [](const Member& member) { return member.pipeline != nullptr; });
  Exit status = Exit::success;
  Arena arena;
  ArrayBuilder pipelines(arena);
  for (const auto& [definition, running, outcome] : workflow.members()) {
    const Status result = outcome.value_or(Status());
    const auto summary = pipeline::Summary::of(*definition, metrics);
    pipelines.add(as_json(*definition, result, summary, arena));
    if (running != nullptr) {
      const bool stored = summary.dead_lettered > 0 && !definition->dead_letters;
      log::info("{}: {} in {}{}", definition->name, summary.text(), format_duration(elapsed),
                stored ? "; see `weir dead-letters list`" : "");
    }
    if (!result) {
      const bool alone = workflow.members().size() == 1;
      status = alone || !any_ran ? exit_for(result.error()) : Exit::could_not_finish;
    } else if (status == Exit::success && summary.dead_lettered > 0 && definition->source.spec->bounded()) {
      status = Exit::failing_verdict;
    }
  }
  if (json) {
    ObjectBuilder document(arena);
    document.set("seconds", Value::real(static_cast<double>(to_milliseconds(elapsed)) / 1000));
    document.set("pipelines", pipelines.finish());
    fmt::print("{}\n", to_json(document.finish()));
  }
  return status;
}

}  // namespace weir::cli
