#include "verdict/guard.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "verdict/gauges.hpp"

namespace weir::verdict {
namespace {

using namespace std::chrono_literals;

constexpr Duration period = 500ms;
constexpr Duration longest_blindness = 15s;

std::optional<std::string> await_breach(Gauge& gauge, Duration lasting, const std::stop_token& stop) {
  Instant last_read = Clock::system().now();
  std::optional<Instant> breached_since;
  while (sleep_for(period, stop)) {
    const auto reading = gauge.read(stop);
    const Instant now = Clock::system().now();
    if (!reading) {
      if (now - last_read < longest_blindness) continue;
      return fmt::format("a guard has been blind for {}: {}", format_duration(longest_blindness),
                         reading.error().message);
    }
    last_read = now;
    breached_since = *reading ? std::optional(breached_since.value_or(now)) : std::nullopt;
    if (breached_since && now - *breached_since >= lasting) return "guard: " + reading->value_or("");
  }
  return std::nullopt;
}

Status allow_only(const config::Node& node, const std::vector<std::string>& keys, std::string_view kind) {
  for (const auto& [key, value] : node.entries) {
    if (key.text == "for" || std::ranges::contains(keys, key.text)) continue;
    return key.error("a guard on {} takes no \"{}\"; it takes {}", kind, key.text, join(keys, ", "));
  }
  return {};
}

}  // namespace

void Guard::declare(config::Options& options) {
  options.add("pipeline", pipeline,
              "The weir pipeline to guard. Without this, `kafka` or `prometheus`, it is all of them.");
  options.add("labels", labels, "Only those of the pipeline's metrics that have these labels.");
  options.add("kafka", kafka, "A topic and the `group` that reads it, as `{url: kafka://..., group: NAME}`.");
  options.add("prometheus", prometheus, "A Prometheus server's URL, or a map of `url` and credentials.");
  options.add("query", query, "The PromQL query. Each of its series is held against `above` and `below`.");
  options.add("lag", lag, "The most records that may be waiting for the pipeline or the group.");
  options.add("p99", p99, "The most that the pipeline's 99th percentile of latency may be.");
  options.add("errors", errors,
              "The most failed calls and rejected records in `window`: a count, or a percentage of records.");
  options.add("above", above, "A result of the query above this is a breach.");
  options.add("below", below, "A result of the query below this is a breach.");
  options.add("window", window, "How far back `p99` and `errors` look.");
  options.add("for", lasting, "How long a breach must last to count. By default it counts at once.");
}

Result<std::unique_ptr<Guards>> Guards::open(std::span<const Guard> guards, state::Store& store) {
  auto opened = std::make_unique<Guards>();
  for (const Guard& guard : guards) {
    std::unique_ptr<Gauge> gauge = WEIR_TRY(guard.open(store));
    auto reading = gauge->read({});
    // A first call also has to connect, which can take longer than one call may.
    for (int tries = 1; tries < 3 && !reading && reading.error().kind == ErrorKind::unavailable; ++tries)
      reading = gauge->read({});
    if (!reading) return fatal("a guard cannot be read: {}", reading.error().message);
    if (*reading) return fatal("a guard is past its limit before the start: {}", reading->value_or(""));
    opened->posts_.emplace_back(std::move(gauge), guard.lasting.value_or(0s));
  }
  return opened;
}

void Guards::start(const std::function<void(std::string)>& on_breach) {
  for (Post& post : posts_) {
    post.thread = std::jthread([&post, on_breach](const std::stop_token& stop) {
      if (auto reason = await_breach(*post.gauge, post.lasting, stop)) on_breach(std::move(*reason));
    });
  }
}

}  // namespace weir::verdict

namespace weir::config {

Shape OptionType<verdict::Guard>::shape() {
  const auto both = std::make_shared<std::pair<verdict::Guard, Options>>();
  both->first.declare(both->second);
  return {.type = "object", .members = {both, &both->second}};
}

Status OptionType<verdict::Guard>::parse(const Node& node, Scope& scope, verdict::Guard& target) {
  Options options;
  target.declare(options);
  WEIR_TRY(options.parse(node, scope, "a guard"));
  if (target.kafka) {
    WEIR_TRY(verdict::allow_only(node, {"kafka", "lag"}, "Kafka"));
    return prepare_kafka_gauge(target, *target.kafka, scope);
  }
  if (target.prometheus) {
    WEIR_TRY(verdict::allow_only(node, {"prometheus", "query", "above", "below"}, "Prometheus"));
    return prepare_prometheus_gauge(target, *target.prometheus, scope);
  }
  WEIR_TRY(verdict::allow_only(node, {"pipeline", "labels", "lag", "p99", "errors", "window"}, "a pipeline"));
  return prepare_pipeline_gauge(target, node);
}

}  // namespace weir::config
