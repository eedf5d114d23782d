#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/endpoint.hpp"
#include "steps/cache_policy.hpp"

namespace weir::steps {

struct LookupEndpoint {
  std::shared_ptr<const config::LookupSpec> spec;

  /// The options that every store has.
  static void declare_shared(config::LookupSpec& store, config::Options& options);
};

/// The `lookup` step. A copy with another `from` is the same step over another store, such as a test's stub.
struct LookupStepSpec final : config::StepSpec {
  void declare(config::Options& options) override;
  Status prepare(const config::Node& node, config::Scope& scope) override;
  Result<Step> open(const Context& context) const override;
  std::vector<const config::EndpointSpec*> endpoints() const override { return {from.spec.get()}; }

  LookupEndpoint from;
  config::Expression key;
  std::optional<std::string> into;
  std::optional<std::string> as;
  std::string on_miss = "keep";
  config::Node default_node;
  CachePolicy cache;

  std::vector<std::string> fields;  ///< `into`, taken apart; empty for the whole body.
};

}  // namespace weir::steps

template <>
struct weir::config::OptionType<weir::steps::LookupEndpoint> {
  static Shape shape() { return {"lookup"}; }
  static Status parse(const Node& node, Scope& scope, steps::LookupEndpoint& target);
};
