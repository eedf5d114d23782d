#pragma once

#include <memory>
#include <string>

#include "config/component.hpp"
#include "config/registry.hpp"

// An endpoint is a URL, or a map of `url` and options. These make each kind usable as an option's type.

namespace weir::config {

/// The `url` of an endpoint.
Result<Url> endpoint_url(const Node& endpoint);

/// Reads an endpoint's options into `spec`, beside any that `options` holds already, and prepares it.
Status configure_endpoint(EndpointSpec& spec, Options& options, const Node& endpoint, Scope& scope,
                          std::string_view owner);

/// Finds, makes and configures the `Spec` for an endpoint. `role` is "source", "sink" and so on; `extend`
/// declares the options that all endpoints of that role share.
template <class Spec>
Result<std::unique_ptr<Spec>> parse_endpoint(const Node& endpoint, Scope& scope, std::string_view role,
                                             FunctionRef<void(Spec&, Options&)> extend) {
  Url url = WEIR_TRY(endpoint_url(endpoint));
  const auto* entry = WEIR_TRY(Registry<Spec>::find(url.scheme, fmt::format("kind of {}", role), url.node));
  std::unique_ptr<Spec> spec = entry->make();
  spec->url = std::move(url);
  Options options;
  spec->declare(options);
  extend(*spec, options);
  const std::string& name = entry->names.front();
  const bool vowel =
      name == "http" || name == "s3" || name.starts_with("sq") || name.find_first_of("aeiou") == 0;
  WEIR_TRY(configure_endpoint(*spec, options, endpoint, scope,
                              fmt::format("{} {} {}", vowel ? "an" : "a", name, role)));
  return spec;
}

struct SourceEndpoint {
  std::shared_ptr<const SourceSpec> spec;
};

struct SinkEndpoint {
  std::shared_ptr<const SinkSpec> spec;
  std::string name;  ///< Empty unless the user gave one.
  Expression when;

  /// The options that every sink has.
  void declare_shared(SinkSpec& sink, Options& options);
};

struct StepEntry {
  std::shared_ptr<const StepSpec> spec;
  std::string kind;  ///< "map".
  std::string name;  ///< Empty unless the user gave one.
};

template <>
struct OptionType<SourceEndpoint> {
  static Shape shape() { return {"source"}; }
  static Status parse(const Node& node, Scope& scope, SourceEndpoint& target);
};

template <>
struct OptionType<SinkEndpoint> {
  static Shape shape() { return {"sink"}; }
  static Status parse(const Node& node, Scope& scope, SinkEndpoint& target);
};

template <>
struct OptionType<StepEntry> {
  static Shape shape() { return {"step"}; }
  static Status parse(const Node& node, Scope& scope, StepEntry& target);
};

}  // namespace weir::config
