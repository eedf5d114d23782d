#include "tools/mirror/plan.hpp"

#include <algorithm>

#include "base/moment.hpp"
#include "base/time_text.hpp"
#include "pipeline/snapshot.hpp"

namespace weir::tools::mirror {
namespace {

struct SideKind {
  std::string_view key;  ///< The option that makes a side one of this kind.
  std::string_view description;
  std::unique_ptr<SideSpec> (*make)();
};

constexpr std::array side_kinds{SideKind{"pipeline", "a pipeline side", pipeline_side},
                                SideKind{"send", "a deployed side", deployed_side},
                                SideKind{"url", "an HTTP side", http_side}};

// The window may be written beside the events' URL, too.
config::Node with_window_lifted(config::Node document) {
  const auto events =
      std::ranges::find(document.entries, "events", [](const auto& entry) { return entry.key.text; });
  if (events == document.entries.end()) return document;
  std::vector<config::Node::Entry> lifted;
  std::erase_if(events->value.entries, [&](const config::Node::Entry& entry) {
    const std::string& name = entry.key.text;
    const bool lift = (name == "since" || name == "until" || name == "time") && entry.value.text != "end" &&
                      document.find(name) == nullptr;
    if (lift) lifted.push_back(entry);
    return lift;
  });
  document.entries.append_range(lifted);
  return document;
}

Status prepare_source(Plan& plan, config::Scope& scope) {
  config::Node events = plan.events;
  if (WEIR_TRY(config::endpoint_url(events)).scheme == "kafka" && !plan.time) {
    const auto text = [](Moment moment) { return format_time(Timestamp::from_units(moment.epoch_ms, 1000)); };
    if (plan.since) events = pipeline::with_default_option(events, "start", text(*plan.since));
    if (plan.until) events = pipeline::with_default_option(events, "until", text(*plan.until));
  }
  plan.source = WEIR_TRY(pipeline::parse_snapshot(events, scope));
  if (plan.source->url.scheme == "sqs" && !plan.source->bounded())
    return events.error(
        "reading a queue would take its messages from production; add `borrow: true`, which gives them back");
  if (!plan.source->bounded() && !plan.limit)
    return events.error("these events have no end, so give a `limit`");
  return {};
}

Status check_plan(const Plan& plan, const config::Node& document) {
  if (plan.since && plan.until && plan.since->epoch_ms >= plan.until->epoch_ms)
    return document.find("until")->error("`until` must be later than `since`");
  if (plan.sample && plan.sample->amount == 0)
    return document.find("sample")->error("the sample would be empty");
  if (const Status limits = plan.speed ? plan.speed->check() : Status(); !limits)
    return within(document.find("speed")->place(), limits.error());
  for (const compare::Rule& rule : plan.rules) {
    constexpr std::array<std::string_view, 5> parts{"", "$key", "$headers", "$error", "$outputs"};
    if (std::ranges::contains(parts, rule.pattern.root())) continue;
    return document.find("rules")->error(
        "no rule can be made for {}; a path starts with a dot, $key, $headers, $error or $outputs",
        rule.path);
  }
  for (const SideEntry& side : plan.sides) {
    const config::Url* target = side.spec->production_target();
    if (target == nullptr || plan.side_effects == "accepted") continue;
    return target->node.error(
        "this would write replayed events to {} in production, where they are handled for real; if that is "
        "meant, add `side_effects: accepted` to the plan",
        target->shown);
  }
  return {};
}

}  // namespace

void Plan::declare(config::Options& options) {
  options.add("name", name, "Names its runs. The default is the file's name.");
  options.add("events", events, "Any source: a topic, a table, a recording, a file.").required();
  options.add("since", since, "Only events from this time on: ISO 8601, or how long ago, such as `2h`.");
  options.add("until", until, "Only events before this time.");
  options.add(
      "time", time,
      "An event's time, as ISO 8601 or epoch milliseconds. The default is the one that its source gives.");
  options.add("type", type, "An event's type, by which results are broken down. The default is `.type`.");
  options.add("types", types, "Only events of these types.");
  options.add("filter", filter, "Only events for which this is true.");
  options.add("limit", limit, "Stop reading once this many have been chosen.").at_least(1);
  options.add("sample", sample, "A number or a percentage of them, chosen at random but the same each time.");
  options.add("key", key, "Names an event in reports. The default is its `$key`, `.id` or position.");
  options.add("amend", amend, "Rewrites an event for each replay. It sees `$run`, `$side` and `$pass`.");
  options.add("primary", sides[0], "The old version: a `pipeline`, a service's `url`, or where to `send`.")
      .required();
  options.add("candidate", sides[1], "The new version, given in the same way.").required();
  options.add("side_effects", side_effects, "Whether a side may send to production.")
      .one_of({"refused", "accepted"});
  options.add("learn_noise", learn_noise,
              "Run the primary twice, to learn which values differ by themselves.");
  options.add("rules", rules, "What may differ, path by path.");
  options.add(
      "speed", speed,
      "How speed is judged. With this section, a run that cannot rule out a slowdown is inconclusive.");
}

std::vector<const config::EndpointSpec*> Plan::twinned() const {
  std::vector<const config::EndpointSpec*> all;
  for (const SideEntry& side : sides) all.append_range(side.spec->twinned());
  return all;
}

Result<Plan> parse_plan(const config::Node& document, config::Scope scope) {
  Plan plan;
  plan.file = std::filesystem::absolute(document.document->name).lexically_normal();
  scope.jq.library_paths.push_back(plan.file.parent_path());
  const config::Node whole = with_window_lifted(document);
  config::Options options;
  plan.declare(options);
  WEIR_TRY(options.parse(whole, scope, "a mirror plan"));
  WEIR_TRY(check_plan(plan, whole));
  WEIR_TRY(prepare_source(plan, scope));

  if (plan.name.empty()) plan.name = plan.file.stem();
  const auto by_default = [&](config::Expression& expression, std::string text) {
    if (!expression)
      expression = *config::Expression::compile(config::scalar_argument("default", std::move(text)), {});
  };
  by_default(plan.type, ".type? | scalars");
  by_default(plan.key, "$key // (.id? | scalars)");
  std::string texts = document.document->text;
  for (const SideEntry& side : plan.sides) texts += side.spec->fingerprint();
  plan.fingerprint = fmt::format("{:x}", std::hash<std::string>{}(texts));
  return plan;
}

}  // namespace weir::tools::mirror

namespace weir::config {

using tools::mirror::Amendment;
using tools::mirror::SideEntry;

Shape OptionType<SideEntry>::shape() {
  const auto all =
      std::make_shared<std::pair<std::vector<std::unique_ptr<tools::mirror::SideSpec>>, Options>>();
  for (const auto& kind : tools::mirror::side_kinds)
    all->first.emplace_back(kind.make())->declare(all->second);
  return {.type = "object", .members = {all, &all->second}};
}

Status OptionType<SideEntry>::parse(const Node& node, Scope& scope, SideEntry& target) {
  for (const auto& kind : tools::mirror::side_kinds) {
    if (node.find(kind.key) == nullptr) continue;
    std::shared_ptr<tools::mirror::SideSpec> spec = kind.make();
    Options options;
    spec->declare(options);
    WEIR_TRY(options.parse(node, scope, kind.description));
    target.spec = spec;
    return spec->prepare(node, scope);
  }
  return node.error(
      "a side is {{pipeline: FILE}}, {{url: URL, twin: ...}} or {{send: ENDPOINT, affinity: ...}}");
}

Shape OptionType<Amendment>::shape() { return OptionType<Expression>::shape(); }

Status OptionType<Amendment>::parse(const Node& node, Scope& scope, Amendment& target) {
  Scope own = scope;
  own.jq.variables.append_range(std::array{"run", "side", "pass"});
  return OptionType<Expression>::parse(node, own, target.program);
}

Shape OptionType<tools::mirror::Moment>::shape() { return {"text"}; }

Status OptionType<tools::mirror::Moment>::parse(const Node& node, Scope&, tools::mirror::Moment& target) {
  const std::optional<int64_t> moment = parse_moment(node.text);
  if (!moment)
    return node.error("expected a time such as 2026-01-31T08:00:00Z, or how long ago, such as 15m");
  target.epoch_ms = *moment;
  return {};
}

}  // namespace weir::config
