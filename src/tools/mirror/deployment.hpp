#pragma once

#include "config/endpoint.hpp"
#include "tools/mirror/side.hpp"

namespace weir::tools::mirror {

/// Where a consumer that is not weir tells what it did.
struct OutcomeSource {
  config::Node from;
  config::Expression map;
  std::optional<bool> direct;

  std::shared_ptr<const config::SourceSpec> spec;  ///< Its `open_twin` follows the outcomes.

  void declare(config::Options& options);
};

/// A deployed consumer, as the plan gives it.
struct Deployment final : SideSpec {
  void declare(config::Options& options) override;
  Status prepare(const config::Node& node, config::Scope& scope) override;
  Result<std::unique_ptr<Side>> open(const SideContext& context) const override;

  std::vector<const config::EndpointSpec*> twinned() const override;
  const config::Url* production_target() const override { return production ? &send.spec->url : nullptr; }

  config::SinkEndpoint send;
  std::string affinity;
  std::string affinity_header{pipeline::affinity_name};
  std::optional<std::string> affinity_field;
  bool production = false;
  std::string switch_on;
  std::string switch_off;
  config::Expression id;
  std::optional<OutcomeSource> outcomes;
  Duration wait = std::chrono::seconds(10);
  Duration settle = std::chrono::milliseconds(250);

  std::filesystem::path folder;
};

}  // namespace weir::tools::mirror
