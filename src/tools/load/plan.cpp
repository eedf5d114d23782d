#include "tools/load/plan.hpp"

#include <algorithm>

#include "pipeline/observer.hpp"
#include "tools/load/lookup_sink.hpp"

namespace weir::tools::load {
namespace {

constexpr size_t most_connections = 65'000;

Status check_traffic(Traffic& traffic, const config::Url& url) {
  if (traffic.name.empty()) traffic.name = url.shown;
  if (traffic.to.when || traffic.to.spec->limits.rate)
    return url.node.error("a load plan's sink takes no `when` or `rate`; the stages say how much is sent");
  if (!traffic.events && !traffic.map && !traffic.key)
    return url.node.error("there is nothing to send; give `events`, a `map` that makes them, or both");
  if (traffic.events && !traffic.events->spec->bounded()) {
    return traffic.events->node.error(
        "`events` must come to an end; take a sample first, with `weir record`");
  }
  if (traffic.connections > most_connections)
    return url.node.error("connections can be at most {}", most_connections);
  return {};
}

Status check_stages(const Traffic& traffic, const config::Node& where) {
  constexpr Duration longest = std::chrono::days(365);
  Duration length{};
  for (const Stage& stage : traffic.stages) {
    if (!stage.rate && !stage.ramp_to) return where.error("each stage needs a `rate` or a `ramp_to`");
    length += std::min(stage.length, longest);
    if (length >= longest) return where.error("the stages must last less than a year");
  }
  if (Schedule(traffic.stages, 1).count() == 0)
    return where.error("the stages come to no event at all; write, say, stages: [{{rate: 100, for: 10s}}]");
  return {};
}

Status complete_read(Read& read, Duration length) {
  const config::Url& url = read.from.spec->url;
  if (read.rate.has_value() == !read.stages.empty()) return url.node.error("give either `rate` or `stages`");
  if (read.rate) read.stages = {{.rate = read.rate, .length = length}};
  read.to.spec = lookup_sink(read.from.spec, read.keys_per_request);
  WEIR_TRY(check_traffic(read, url));
  return check_stages(read, url.node);
}

// A topic is read from its present end, and anything else that has an end is read whole.
void find_production(Watch& watch, config::Scope& scope) {
  config::Node endpoint = watch.from.node;
  for (const char* option : {"until", "follow", "watch", "changes"}) endpoint = endpoint.without(option);
  const bool is_topic = watch.from.spec->url.scheme == "kafka";
  if (is_topic) endpoint = pipeline::with_option(endpoint, "start", "end");
  const auto spec = pipeline::parse_observed(endpoint, scope);
  if (spec && (is_topic || (*spec)->bounded())) watch.production = *spec;
}

Status complete_watch(Watch& watch, config::Scope& scope) {
  if (watch.name.empty()) watch.name = watch.from.spec->url.shown;
  if (watch.match_sent && !watch.match) return watch.from.node.error("`match_sent` needs `match`");
  if (!watch.match_sent) watch.match_sent = watch.match;
  if (watch.check_production) find_production(watch, scope);
  return {};
}

}  // namespace

void Traffic::declare_events(config::Options& options) {
  options.add("events", events, "A sample or a recording. Its events are used in turn, over and over.");
  options.add(
      "map", map,
      "Makes each event, from the sample's or else from null. It also sees `$seq`, the event's number "
      "from 1, and `$run`, `$send` and a recorded `$request`.");
  options
      .add("connections", connections,
           "How many requests may be under way at once. By default up to 512 for HTTP, and otherwise the "
           "endpoint's `in_flight`.")
      .at_least(1);
}

void Traffic::declare_point(config::Options& options) {
  options.add("name", name, "Names it in reports. The default is its address.");
  options.add("thresholds", thresholds, "Thresholds for this point alone, in place of the plan's.");
}

void Send::declare(config::Options& options) {
  options.add("to", to, "The production address, whose twin gets the events.").required();
  declare_events(options);
  options.add("key", key, "Each event's key, computed after `map`. By default the recorded one.");
  options.add("stages", stages, "The rates, one after the other.").required();
  options.add("probe", probe,
              "Makes the probe from an event, giving it a key that no real record has, such as "
              "`.sku = \"probe-\\($seq)\"`. By default weir replaces the fields that look like its id.");
  declare_point(options);
}

void Seed::declare(config::Options& options) {
  options.add("to", to, "The production address, whose twin is filled.").required();
  declare_events(options);
  options.add("key", key, "Each record's key, computed after `map`. By default the recorded one.");
  options.add("count", count, "How many records to write. By default each of `events`, once.").at_least(1);
}

void Read::declare(config::Options& options) {
  options.add("from", from, "The production store, whose twin is read.").required();
  declare_events(options);
  options.add("key", key, "The key to read, such as `\"p:\\($seq % 1000)\"`. By default the recorded one.");
  options.add("keys_per_request", keys_per_request, "The most keys that are read together.").at_least(1);
  options.add("rate", rate, "Reads a second, for as long as the sends last.");
  options.add("stages", stages, "The rates, one after the other, in place of `rate`.");
  declare_point(options);
}

void Watch::declare(config::Options& options) {
  options.add("from", from, "The production address, whose twin is followed.").required();
  options.add("name", name, "Names it in reports. The default is its address.");
  options.add("expect", expect,
              "How many outputs each event has here: a number, or jq over the event. The default is 1.");
  options.add("match", match,
              "For outputs without stamps: the value that an output shares with its event, or several for a "
              "fan-in.");
  options.add("match_sent", match_sent,
              "That value in the event, if it is found differently than by `match`.");
  options.add("key", key,
              "Over the event: the keys that its outputs are stored under, so that one which a later event "
              "overwrote counts as superseded. For a store, the default is the event's key and `.id`.");
  options.add(
      "deletes", deletes,
      "An event with no outputs deletes its key's, as in a converter, and so supersedes the earlier ones.");
  options.add("distinct", distinct,
              "Over an output: what tells it from the other outputs of its event. Without this a duplicate "
              "can hide a loss from the same event.");
  options.add("time", time,
              "Over an output: when it was written, in epoch milliseconds. By default, when weir sees it.");
  options.add("check_production", check_production,
              "Whether to read the production address, to make sure that the probe does not reach it.");
  options.add("thresholds", thresholds, "Thresholds for this point alone, in place of the plan's.");
}

void LimitSearch::declare(config::Options& options) {
  options.add("up_to", up_to, "The highest rate to try, in events a second over all sends.").at_least(0.001);
  options.add("for", length, "How long each rate is held. By default as the first stage, and at most 30s.");
}

void Plan::declare(config::Options& options) {
  options.add("name", name, "Names its runs and reports. The default is the file's name.");
  options.add("seed", seeds, "Fills twins to a real size before the test.");
  options.add("send", sends, "The load. All entries run at once.").required();
  options.add("reads", reads, "Read traffic against the twins, at the same time.");
  options.add("watch", watches, "The points at which outputs are counted and timed.");
  options.add("thresholds", thresholds,
              "What must hold at every point. Unless they say otherwise, `lost` and `errors` must be 0.");
  options.add("guard", guards, "Limits on production, past which the run is killed.");
  options.add("timeout", timeout,
              "How long to wait for the probe, for late events to be sent, and for missing outputs once none "
              "come any more. Make it longer than any window.");
  options.add("find_limit", find_limit, "For `--find-limit`.");
}

std::vector<const Traffic*> Plan::traffic() const {
  std::vector<const Traffic*> all;
  all.reserve(sends.size() + reads.size());
  for (const Send& send : sends) all.push_back(&send);
  for (const Read& read : reads) all.push_back(&read);
  return all;
}

std::vector<const config::EndpointSpec*> Plan::endpoints() const {
  std::vector<const config::EndpointSpec*> all;
  all.reserve(seeds.size() + sends.size() + reads.size() + watches.size());
  for (const Seed& seed : seeds) all.push_back(seed.to.spec.get());
  for (const Send& send : sends) all.push_back(send.to.spec.get());
  for (const Read& read : reads) all.push_back(read.from.spec.get());
  for (const Watch& watch : watches) all.push_back(watch.from.spec.get());
  return all;
}

Result<Plan> parse_plan(const config::Node& document, config::Scope scope) {
  Plan plan{.file = std::filesystem::absolute(document.document->name).lexically_normal()};
  scope.jq.library_paths.push_back(plan.file.parent_path());
  scope.jq.variables.append_range(std::array{"seq", "run", "send", "request"});
  config::Options options;
  plan.declare(options);
  WEIR_TRY(options.parse(document, scope, "a load plan"));
  if (plan.name.empty()) plan.name = plan.file.stem();
  if (plan.sends.empty()) return document.error("\"send\" lists nothing to send");
  plan.thresholds =
      plan.thresholds.falling_back_on({.lost = verdict::Allowance(), .errors = verdict::Allowance()});

  Duration length{};
  for (Send& send : plan.sends) {
    if (send.name.empty()) send.name = send.to.name;
    WEIR_TRY(check_traffic(send, send.to.spec->url));
    WEIR_TRY(check_stages(send, send.to.spec->url.node));
    length = std::max(length, Schedule(send.stages, 1).length());
  }
  for (Seed& seed : plan.seeds) {
    WEIR_TRY(check_traffic(seed, seed.to.spec->url));
    if (!seed.events && seed.count == 0)
      return seed.to.spec->url.node.error("without `events`, give a `count`");
  }
  for (Read& read : plan.reads) WEIR_TRY(complete_read(read, length));
  for (Watch& watch : plan.watches) WEIR_TRY(complete_watch(watch, scope));
  return plan;
}

}  // namespace weir::tools::load

weir::Status weir::config::OptionType<weir::tools::load::Observed>::parse(const Node& node, Scope& scope,
                                                                          tools::load::Observed& target) {
  target = {WEIR_TRY(pipeline::parse_observed(node, scope)), node};
  return {};
}
