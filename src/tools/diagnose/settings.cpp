#include "tools/diagnose/settings.hpp"

#include <algorithm>

#include "base/moment.hpp"
#include "formats/telemetry/times.hpp"

namespace weir::tools::diagnose {
namespace {

constexpr size_t least_memory_bytes = size_t{16} << 20;

// People write the address that they gave their exporter, or that of a metrics page.
Result<config::Node> with_telemetry_scheme(config::Node endpoint) {
  const config::Url url = WEIR_TRY(config::endpoint_url(endpoint));
  if ((url.scheme != "http" && url.scheme != "https") || endpoint.find("poll") != nullptr) return endpoint;
  const std::string_view secure = url.scheme == "https" ? "+https" : "";
  config::Node* address = &endpoint;
  for (config::Node::Entry& entry : endpoint.entries) {
    if (entry.key.text == "url") address = &entry.value;
  }
  const bool otlp_path = url.path.starts_with("/v1/") && formats::telemetry::signal_named(url.path.substr(4));
  if (otlp_path || (url.hosts.ends_with(":4318") && url.path.size() <= 1)) {
    address->text = fmt::format("otlp{}://{}", secure, url.hosts);
  } else if (url.path.ends_with("/metrics")) {
    address->text = fmt::format("prometheus{}{}", secure, url.text.substr(url.scheme.size()));
  }
  return endpoint;
}

Status check_sinks(const Settings& settings) {
  for (const config::SinkEndpoint& sink : settings.to) {
    const config::Url& url = sink.spec->url;
    const auto reads_it = [&](const Input& input) { return input.source.spec->reads(sink.spec->address()); };
    for (const Signal signal : {Signal::traces, Signal::metrics, Signal::logs}) {
      if (url.path != "-" && std::ranges::any_of(settings.inputs(signal), reads_it))
        return url.node.error("{} is also an input; write the incidents somewhere else", url.shown);
    }
  }
  return {};
}

}  // namespace

void Settings::declare(config::Options& options) {
  options.add("name", name, "Names the incidents, and is the default Kafka group for the calls.");
  options
      .add("calls", calls,
           "Sources of calls or spans. Each may have a `map` option: jq that yields the expected fields.")
      .required();
  options.add("metrics", metrics, "Sources of the hosts' metrics, given as for `calls`.");
  options.add("logs", logs, "Sources of log lines, given as for `calls`.");
  options.add("hosts", hosts, "The name of the host at each address.");
  options.add("failure", failure,
              "Whether a call failed. It sees `code`, `error`, `service`, `method` and `duration_ms`, with "
              "numbers as numbers. By default a 5xx did, and a 4xx did not.");
  options.add("since", since, "When the trouble began. Earlier records are the baseline.");
  options.add("until", until, "When the trouble ended. Later records are the baseline.");
  options.add("horizon", horizon, "How long a call is held for the rest of its trace, in event time.");
  options.add("memory", memory, "The budget for all that is held and learned.");
  options.add("min_delay", min_delay, "A call is never slow for taking less than this over its usual time.");
  options.add("keep", keep, "How long incidents stay in the state store.");
  options.add("to", to, "Sinks that get an incident when it opens, changes and ends.");
}

const std::vector<Input>& Settings::inputs(Signal signal) const {
  return signal == Signal::traces ? calls : signal == Signal::metrics ? metrics : logs;
}

bool Settings::is_live() const {
  const auto endless = [](const Input& input) { return !input.source.spec->bounded(); };
  return std::ranges::any_of(calls, endless) || std::ranges::any_of(metrics, endless) ||
         std::ranges::any_of(logs, endless);
}

Result<Settings> parse_settings(const config::Node& document, config::Scope& scope) {
  Settings settings;
  config::Options options;
  settings.declare(options);
  WEIR_TRY(options.parse(document, scope, "a diagnosis"));
  if (settings.calls.empty()) return document.error("\"calls\" names no source");
  if (settings.name.empty()) return document.error("the name is empty");
  if (settings.memory.bytes < least_memory_bytes)
    return document.find("memory")->error("the memory must be at least {}", format_size(least_memory_bytes));
  if (settings.window_start_us() >= settings.window_end_us())
    return document.find("until")->error("\"until\" must come after \"since\"");
  WEIR_TRY(check_sinks(settings));
  return settings;
}

Result<Moment> parse_moment(const config::Node& node) {
  Arena arena;
  if (const auto us = formats::telemetry::microseconds_of(Value::string(node.text), arena))
    return Moment{*us};
  if (const auto ms = weir::parse_moment(node.text)) return Moment{std::max<int64_t>(*ms, 0) * 1000};
  return node.error(
      "expected a time such as 2026-01-31T08:00:00Z, an epoch number, or how long ago, such as 15m");
}

}  // namespace weir::tools::diagnose

namespace weir::config {

Status OptionType<tools::diagnose::Input>::parse(const Node& node, Scope& scope,
                                                 tools::diagnose::Input& target) {
  const Node source = WEIR_TRY(tools::diagnose::with_telemetry_scheme(node.without("map")));
  WEIR_TRY(OptionType<SourceEndpoint>::parse(source, scope, target.source));
  Node step = node;
  std::erase_if(step.entries, [](const Node::Entry& entry) { return entry.key.text != "map"; });
  if (step.entries.empty()) return {};
  WEIR_TRY(OptionType<StepEntry>::parse(step, scope, target.map.emplace()));
  target.map->name = target.map->kind;
  return {};
}

}  // namespace weir::config
