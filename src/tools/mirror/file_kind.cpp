#include "config/plan_kind.hpp"
#include "record/json_writer.hpp"
#include "tools/mirror/plan.hpp"

namespace weir::tools::mirror {
namespace {

constexpr std::string_view sample_plan =
    R"(# Try it with `weir mirror`. Then change the new pipeline, and see what is reported.

# Any source: a file, a recording, kafka://localhost:9092/orders, a table, ...
events: {events}
filter: .type == "paid"

# Each side is a pipeline file, an HTTP service ({{url: ..., twin: ...}}),
# or a deployed consumer ({{send: ..., affinity: ...}}).
primary: {{pipeline: {old}}}
candidate: {{pipeline: {new}}}

# Timestamps and random ids need no rule: the primary runs twice, and they are learned as noise.
rules:
  - {{path: .tags, unordered: true}}
)";

constexpr std::string_view sample_pipeline = R"(# A mirror run opens neither `from` nor `to`.
from: kafka://localhost:9092/orders
steps:
  - map: '{{id, total: {total}, tags: {tags}, handledAt: now}}'
to: kafka://localhost:9092/invoices
)";

constexpr std::string_view sample_events =
    R"({"id":1,"type":"paid","tags":["gift","express"],"items":[{"price":5,"quantity":2},{"price":3,"quantity":1}]}
{"id":2,"type":"cancelled","tags":[],"items":[]}
{"id":3,"type":"paid","tags":["new"],"items":[{"price":20,"quantity":1}]}
)";

class PlanFile final : public config::PlanKind<Plan, parse_plan, &Plan::twinned> {
 public:
  std::vector<Sample> samples(const std::filesystem::path& name) const override {
    const std::string events = name.stem().string() + "-events.jsonl";
    const std::string old_file = name.stem().string() + "-old.yaml";
    const std::string new_file = name.stem().string() + "-new.yaml";
    const auto quoted = [](const std::string& file) { return to_json(Value::string(file)); };
    const auto pipeline = [](std::string_view total, std::string_view tags) {
      return fmt::format(sample_pipeline, fmt::arg("total", total), fmt::arg("tags", tags));
    };
    return {{name, fmt::format(sample_plan, fmt::arg("events", quoted(events)),
                               fmt::arg("old", quoted(old_file)), fmt::arg("new", quoted(new_file)))},
            {events, std::string(sample_events)},
            {old_file, pipeline("(reduce .items[] as $item (0; . + $item.price * $item.quantity))", ".tags")},
            {new_file, pipeline("(.items | map(.price * .quantity) | add)", "(.tags | sort)")}};
  }

  std::string_view command() const override { return "mirror"; }
};

const bool registered = config::FileKinds::add<PlanFile>(
    {"mirror"}, "A mirror plan replays real events to an old and a new consumer, and compares what they do.");

}  // namespace
}  // namespace weir::tools::mirror
