#include "config/endpoint.hpp"

#include "config/written_as.hpp"

namespace weir::config {

Result<Url> endpoint_url(const Node& endpoint) {
  if (endpoint.type == Node::Type::list && endpoint.items.size() == 1 &&
      endpoint.items[0].type == Node::Type::null) {
    return endpoint.error("YAML reads a bare - as a list; write '-' in quotes for a standard stream");
  }
  if (endpoint.type != Node::Type::map) return Url::parse(endpoint);
  if (const Node* url = endpoint.find("url")) return Url::parse(*url);
  for (const auto& [key, value] : endpoint.entries) {
    const std::string hint = suggestion(key.text, std::vector<std::string>{"url"});
    if (!hint.empty()) return key.error("unknown option \"{}\"{}", key.text, hint);
  }
  return endpoint.error("an endpoint with options needs \"url\"");
}

Status configure_endpoint(EndpointSpec& spec, Options& options, const Node& endpoint, Scope& scope,
                          std::string_view owner) {
  Node given = endpoint.without("url");
  given.type = Node::Type::map;
  WEIR_TRY(options.parse(given, scope, owner));
  if (auto* curious = dynamic_cast<WrittenAs*>(&spec)) curious->written_as(given);
  return spec.prepare();
}

void SinkLimits::declare(Options& options) {
  options.add("batch_size", batch_size, "The most records in one write.").at_least(1);
  options
      .add("in_flight", in_flight,
           "How many writes may be under way at once, each on its own connection. Above 1, only records with "
           "the same key keep their order.")
      .at_least(1);
  options.add("rate", rate, "The most records a second.").at_least(0.001);
}

void SinkEndpoint::declare_shared(SinkSpec& sink, Options& options) {
  options.add("name", name, "Names the sink in metrics, logs and dead letters.");
  options.add("when", when, "The sink gets only the records for which this is true.");
  sink.limits.declare(options);
}

Status OptionType<SourceEndpoint>::parse(const Node& node, Scope& scope, SourceEndpoint& target) {
  target.spec = WEIR_TRY(parse_endpoint<SourceSpec>(node, scope, "source", [](SourceSpec&, Options&) {}));
  return {};
}

Status OptionType<SinkEndpoint>::parse(const Node& node, Scope& scope, SinkEndpoint& target) {
  constexpr size_t max_in_flight = 256;  // each has a thread
  target.spec = WEIR_TRY(parse_endpoint<SinkSpec>(
      node, scope, "sink", [&](SinkSpec& sink, Options& options) { target.declare_shared(sink, options); }));
  if (target.spec->limits.in_flight > max_in_flight)
    return node.error("in_flight can be at most {}", max_in_flight);
  return {};
}

Status OptionType<StepEntry>::parse(const Node& node, Scope& scope, StepEntry& target) {
  const Node step = node.without("name");
  if (step.entries.size() != 1) {
    return node.error(
        "a step is one kind and its value, such as \"- map: EXPR\", and may have a name; start each with -");
  }
  if (const Node* name = node.find("name"))
    WEIR_TRY(OptionType<std::string>::parse(*name, scope, target.name));
  const auto& [kind, value] = step.entries.front();
  std::unique_ptr<StepSpec> spec = WEIR_TRY(Registry<StepSpec>::find(kind.text, "step", kind))->make();
  Options options;
  spec->declare(options);

  // A step whose only option is its shorthand has no long form, so `map: {a: .b}` is an unquoted expression.
  Node given = value;
  if (!spec->shorthand().empty() && (value.type != Node::Type::map || options.all().size() == 1)) {
    Node key = kind;
    key.text = spec->shorthand();
    given.type = Node::Type::map;
    given.entries = {{std::move(key), value}};
  }
  WEIR_TRY(options.parse(given, scope, fmt::format("a {} step", kind.text)));
  WEIR_TRY(spec->prepare(value, scope));
  target.spec = std::move(spec);
  target.kind = kind.text;
  return {};
}

}  // namespace weir::config
