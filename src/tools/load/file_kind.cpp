#include "config/plan_kind.hpp"
#include "record/json_writer.hpp"
#include "tools/load/plan.hpp"

namespace weir::tools::load {
namespace {

constexpr std::string_view sample_plan =
    R"yaml(# Try it with `weir load`. Addresses are production's: weir uses their twins, as `--dry-run` shows.

send:
    # Or kafka://localhost:9092/orders, or {{url: 'http://127.0.0.1:8080/orders', twin: header}}, ...
  - to: orders.jsonl
    events: {events}  # `weir record` takes a sample of real events
    map: .id = "test-\($seq)"
    stages:
      - {{rate: 100, for: 1s}}
      - {{ramp_to: 1000, for: 2s}}

# The outputs of the pipeline under test, which has `test_lane: true`. For now this is what was sent.
watch:
  - from: orders.jsonl
    expect: 1  # outputs for each event: a number, or jq

thresholds: {{p99: 5s, lost: 0}}

# Kills the run if production suffers.
# guard: [{{pipeline: orders, lag: 10000, p99: 2s}}]
)yaml";

constexpr std::string_view sample_events = R"({"id":1,"status":"paid","total":13}
{"id":2,"status":"cancelled","total":0}
)";

class PlanFile final : public config::PlanKind<Plan, parse_plan, &Plan::endpoints> {
 public:
  std::vector<Sample> samples(const std::filesystem::path& name) const override {
    const std::string events = name.stem().string() + "-events.jsonl";
    return {{name, fmt::format(sample_plan, fmt::arg("events", to_json(Value::string(events))))},
            {events, std::string(sample_events)}};
  }

  std::string_view command() const override { return "load"; }
};

const bool registered = config::FileKinds::add<PlanFile>(
    {"load"}, "A load plan says what to send to a pipeline's twins, what to watch, and what must hold.");

}  // namespace
}  // namespace weir::tools::load
