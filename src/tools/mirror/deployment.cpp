#include "tools/mirror/deployment.hpp"

#include "connectors/twins/twin_source.hpp"
#include "pipeline/observer.hpp"
#include "pipeline/snapshot.hpp"

namespace weir::tools::mirror {
namespace {

// Follows a source at its own address, as if that were its twin.
struct DirectSpec final : config::SourceSpec {
  explicit DirectSpec(std::shared_ptr<const config::SourceSpec> given) : real(std::move(given)) {
    url = real->url;
  }

  bool bounded() const override { return false; }
  Result<std::unique_ptr<Source>> open(const Context& context) const override {
    if (!real->bounded()) return real->open(context);
    return connectors::polling_twin([this, &context] { return real->open(context); }, context);
  }
  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override { return open(context); }

  std::shared_ptr<const config::SourceSpec> real;
};

Status prepare_outcomes(OutcomeSource& outcomes, config::Scope& scope) {
  config::Node from = outcomes.from;
  if (*outcomes.direct) {
    const std::string scheme = WEIR_TRY(config::endpoint_url(from)).scheme;
    if (scheme == "sqs") return from.error("reading a production queue would take its messages; use a twin");
    if (scheme == "kafka") from = pipeline::with_default_option(from, "start", "end");
    if (scheme == "file" && from.find("watch") == nullptr)
      from = pipeline::with_default_option(from, "follow", "true");
  }
  outcomes.spec = WEIR_TRY(pipeline::parse_observed(from, scope));
  if (*outcomes.direct) outcomes.spec = std::make_shared<DirectSpec>(outcomes.spec);
  return {};
}

bool carries_headers(const config::Url& url) { return url.scheme == "kafka" || url.scheme == "sqs"; }

}  // namespace

void OutcomeSource::declare(config::Options& options) {
  options.add("from", from, "Any source, at its address in production: a topic, a table, a log.").required();
  options.add("map", map,
              "Makes outcomes of a record: objects with any of `id`, `status`, `output`, `key`, `headers`, "
              "`sink`, `error`, `duration_ms` and `pending`. By default a record is one output.");
  options.add("direct", direct,
              "Read `from` itself and not its twin, as for a log. It is the default with `production`.");
}

void Deployment::declare(config::Options& options) {
  options.add("send", send, "What a deployed consumer reads in production. Events go to its twin.");
  options.add("affinity", affinity, "The value with which the instance that is to handle them was started.");
  options.add("affinity_header", affinity_header, "The header that carries it.");
  options.add("affinity_field", affinity_field,
              "The field or column that carries it. The default is `affinity` where there are no headers.");
  options.add(
      "production", production,
      "Send to `send` itself, for a consumer that reads nothing else. It needs `side_effects: accepted`.");
  options.add("switch_on", switch_on,
              "A shell command to run before the first event. It sees `$WEIR_RUN` and `$WEIR_AFFINITY`.");
  options.add("switch_off", switch_off, "One to run after the last, also when the run fails or is stopped.");
  options.add("id", id,
              "What an outcome's `id` is for an amended event. The default is its `load-test-seq`.");
  options.add("outcomes", outcomes,
              "Where the consumer tells what it did. `weir run --affinity` needs none.");
  options.add("wait", wait,
              "How long the consumer may be silent before a turn's other outcomes are given up.");
  options.add("settle", settle,
              "How long to wait for further outputs and duplicates once each event has one.");
}

Status Deployment::prepare(const config::Node& node, config::Scope& scope) {
  folder = node.document->folder;
  if (affinity.empty()) return node.error("a deployed side needs an `affinity`, which names its instance");
  if (send.when) return node.error("`when` does not choose events here; use the plan's `filter`");
  if (send.spec->url.scheme.starts_with("http"))
    return node.error("for an HTTP service, write `url` instead of `send`");
  if (switch_on.empty() != switch_off.empty())
    return node.error("give both `switch_on` and `switch_off`, or neither");
  if (!affinity_field && !carries_headers(send.spec->url)) affinity_field = pipeline::affinity_name;
  if (!production && send.spec->twins(Lane::test("run")).empty())
    return node.error("{} has no twin to send to", send.spec->url.shown);
  if (!outcomes) {
    if (production || id) return node.error("say under `outcomes` where the consumer tells what it did");
    return {};
  }
  if (production && !id && !carries_headers(send.spec->url))
    return node.error("{} keeps no headers, so `id` must say how an outcome names its event",
                      send.spec->url.shown);
  if (id && !outcomes->map)
    return node.error("with `id`, the outcomes need a `map` that gives each its `id`");
  outcomes->direct = outcomes->direct.value_or(production);
  return prepare_outcomes(*outcomes, scope);
}

std::vector<const config::EndpointSpec*> Deployment::twinned() const {
  std::vector<const config::EndpointSpec*> all;
  if (!production) all.push_back(send.spec.get());
  if (outcomes && !*outcomes->direct) all.push_back(outcomes->spec.get());
  return all;
}

std::unique_ptr<SideSpec> deployed_side() { return std::make_unique<Deployment>(); }

}  // namespace weir::tools::mirror
