#pragma once

#include <concepts>

#include "connectors/opensearch/index.hpp"
#include "connectors/twins/naming.hpp"

namespace weir::connectors {

/// An index with production's settings and mappings, and none of its aliases. The first two arguments must
/// outlive it.
std::unique_ptr<config::Twin> index_twin(const IndexOptions& production, const IndexOptions& twin,
                                         const config::Url& twin_url, bool written, const Lane& lane);

/// Whether the URL's path can stand for several indexes.
inline bool is_index_pattern(const config::Url& url) {
  return url.path.find_first_of("*,") != std::string::npos || url.path.starts_with("/_all");
}

/// As `twin_spec`. A pattern has a twin only if the option names one.
template <class Spec>
Result<std::shared_ptr<const Spec>> opensearch_twin_spec(const Spec& spec) {
  if (is_index_pattern(spec.url) && spec.named_twin.empty()) return nullptr;
  auto twin = WEIR_TRY(twin_spec<Spec>(spec, [&](Spec& copy) { rename_path(copy.url, spec); }));
  if (twin != nullptr && is_index_pattern(twin->url)) return spec.url.node.error("a twin is one index");
  return twin;
}

/// For `EndpointSpec::twins` of a spec that keeps the result of that as `twin`.
template <class Spec>
std::vector<std::unique_ptr<config::Twin>> opensearch_twins(const Spec& spec, const Lane& lane) {
  if (spec.twin == nullptr) return {};
  return only(index_twin(spec.index, spec.twin->index, spec.twin->url,
                         std::derived_from<Spec, config::SinkSpec>, lane));
}

}  // namespace weir::connectors
