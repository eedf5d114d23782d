#include "pipeline/snapshot.hpp"

#include "pipeline/observer.hpp"

namespace weir::pipeline {

config::Node with_default_option(config::Node endpoint, std::string_view name, std::string_view text) {
  const auto scalar = [&](std::string_view content) {
    return config::Node{.type = config::Node::Type::scalar,
                        .text = std::string(content),
                        .document = endpoint.document,
                        .line = endpoint.line,
                        .column = endpoint.column};
  };
  if (endpoint.type == config::Node::Type::scalar) {
    endpoint.entries = {{scalar("url"), endpoint}};
    endpoint.type = config::Node::Type::map;
  }
  if (endpoint.find(name) == nullptr) endpoint.entries.push_back({scalar(name), scalar(text)});
  return endpoint;
}

Result<std::shared_ptr<const config::SourceSpec>> parse_snapshot(config::Node endpoint,
                                                                 config::Scope& scope) {
  if (WEIR_TRY(config::endpoint_url(endpoint)).scheme == "kafka")
    endpoint = with_default_option(std::move(endpoint), "until", "end");
  return parse_observed(endpoint, scope);
}

Status read_snapshot(std::shared_ptr<const config::SourceSpec> source, FunctionRef<Status(Batch&)> on_batch,
                     const std::stop_token& stop, Workers* helpers) {
  std::stop_source ending;
  const std::stop_callback on_stop(stop, [&] { ending.request_stop(); });
  Status shown;
  const auto listener = [&](Batch& batch) {
    if (ending.stop_requested()) return;
    Status status = on_batch(batch);
    if (!status && ending.request_stop()) shown = std::move(status);
  };
  Workers none(0);
  metrics::Registry metrics;
  const Services services{.workers = none, .metrics = metrics};
  const auto observer =
      WEIR_TRY(Observer::start(std::move(source), services, Lane::production(), "source", listener, helpers));
  WEIR_TRY(observer->await_end(ending.get_token()));
  return shown;
}

}  // namespace weir::pipeline
