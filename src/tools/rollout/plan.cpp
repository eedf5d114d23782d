#include "tools/rollout/plan.hpp"

#include "config/file_kind.hpp"
#include "flags/changes.hpp"

namespace weir::tools::rollout {
namespace {

constexpr std::string_view sample =
    R"(# Run it with `weir flag ramp`, beside pipelines that share its state store. Records are routed by a step
#   - flag: {name: new-pipeline, key: .customer, default: old}
flag: new-pipeline

# Add `pipeline: NAME` to a variant that has a pipeline of its own.
old: {variant: old}
new: {variant: new}

stages:
  - {percent: 5, for: 10m}
  - {percent: 25, for: 10m}
  - {percent: 100, for: 10m}

# The flag is rolled back if the new variant has a point more errors, or twice the p99.
limits: {errors: 1%, p99: 2}
)";

Status complete(Side& side, const config::Node* node, config::Scope& scope) {
  if (!side.prometheus && !side.queries) return {};
  if (!side.prometheus || !side.queries || !side.pipeline.empty())
    return node->error("a variant is measured in a `pipeline`, or by `prometheus` and its `queries`");
  side.server = WEIR_TRY(verdict::Prometheus::Server::parse(*side.prometheus, scope));
  return {};
}

Status check_stages(const std::vector<Stage>& stages, const config::Node& node) {
  double earlier = 0;
  for (const Stage& stage : stages) {
    if (const Status valid = flags::check_percent(stage.percent); !valid)
      return within(node.place(), valid.error());
    if (stage.percent <= std::exchange(earlier, stage.percent))
      return node.error("each stage must have a higher percentage than the one before, and than 0");
  }
  if (stages.empty() || stages.front().percent == 100)
    return node.error("the first stage must be below 100%, so that there is an old variant to compare with");
  return {};
}

Status check_limits(const Plan& plan, const config::Node* node) {
  if (node == nullptr) return {};
  if (!plan.limits.errors.is_percentage) return node->error("give `errors` as a percentage, such as 0.5%");
  if (node->find("p99") != nullptr && !(plan.old_side.has_latency() && plan.new_side.has_latency()))
    return node->error("a limit on `p99` needs a `p99` among the queries");
  if (plan.limits.cpu && !(plan.old_side.has_cpu() && plan.new_side.has_cpu()))
    return node->error("a limit on `cpu` needs a `pipeline`, or a `cpu` query, for each variant");
  return {};
}

class RampFile final : public config::FileKind {
 public:
  config::Shape shape() const override { return config::OptionType<Plan>::shape(); }

  Status check(const config::Node& document, config::Scope& scope) const override {
    WEIR_TRY(parse_plan(document, scope));
    return {};
  }

  std::vector<Sample> samples(const std::filesystem::path& name) const override {
    return {{name, std::string(sample)}};
  }

  std::string_view command() const override { return "flag ramp"; }
};

const bool registered = config::FileKinds::add<RampFile>(
    {"ramp"}, "A ramp plan raises a flag's percentage in stages, and says when to roll it back.");

}  // namespace

void Queries::declare(config::Options& options) {
  options.add("records", records, "A counter of the records that it has taken, without `rate`.").required();
  options.add("errors", errors, "A counter of those that failed.").required();
  options.add("p99", p99, "The recent 99th percentile of its latency, in seconds.");
  options.add("cpu", cpu, "A counter of its CPU seconds.");
}

void Side::declare(config::Options& options) {
  options.add("variant", variant, "The flag's variant. The default is `old` or `new`, like this section.");
  options.add(
      "pipeline", pipeline,
      "The weir pipeline that takes its records. Without this or `prometheus`, the flag steps measure it.");
  options.add("prometheus", prometheus, "A Prometheus server's URL, or a map of `url` and credentials.");
  options.add("queries", queries, "What to ask Prometheus.");
}

void Stage::declare(config::Options& options) {
  options.add("percent", percent, "The new variant's share of the keys.").required();
  options.add("for", length, "How long it must do well there.").required();
}

void Limits::declare(config::Options& options) {
  options.add("errors", errors,
              "By how much its share of failed records may exceed the old variant's. The default is `1%`.");
  options.add("p99", p99, "How many times the old variant's its p99 of latency may be.").at_least(1);
  options.add("p99_floor", p99_floor, "A p99 below this is fine, whatever the old variant's.");
  options.add("cpu", cpu, "How many times the old variant's its CPU time for each record may be.")
      .at_least(0);
  options.add("records", records, "The fewest records of a variant that a stage is judged by.").at_least(1);
}

void Plan::declare(config::Options& options) {
  options.add("flag", flag, "The flag. If there is none, it is made with the old variant as its default.")
      .required();
  options.add("old", old_side, "The variant that is being replaced.");
  options.add("new", new_side, "The variant that is being rolled out.");
  options.add("stages", stages, "The percentages to go through.").required();
  options.add("limits", limits, "How much worse than the old variant the new one may be.");
  options.add("patience", patience,
              "How much longer a stage may wait for enough records. After that the ramp is inconclusive, and "
              "rolls back.");
  options.add("guard", guards, "Absolute limits on production, which roll the flag back too.");
}

Result<Plan> parse_plan(const config::Node& document, config::Scope& scope) {
  Plan plan;
  config::Options options;
  plan.declare(options);
  WEIR_TRY(options.parse(document, scope, "a ramp plan"));
  WEIR_TRY(complete(plan.old_side, document.find("old"), scope));
  WEIR_TRY(complete(plan.new_side, document.find("new"), scope));
  if (plan.old_side.variant == plan.new_side.variant)
    return document.error("`old` and `new` name one variant");
  if (!plan.new_side.pipeline.empty() && plan.old_side.pipeline == plan.new_side.pipeline)
    return document.error(
        "`old` and `new` name one pipeline; leave it out, and its flag step tells them apart");
  WEIR_TRY(check_stages(plan.stages, *document.find("stages")));
  WEIR_TRY(check_limits(plan, document.find("limits")));
  return plan;
}

}  // namespace weir::tools::rollout
