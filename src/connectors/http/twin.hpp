#pragma once

#include "clients/http/client.hpp"
#include "connectors/twins/naming.hpp"

namespace weir::connectors {

/// As `twin_spec`, for HTTP, which has a twin only if the option says so.
template <class Spec>
Result<std::shared_ptr<const Spec>> http_twin_spec(const Spec& spec) {
  if (spec.named_twin.empty() || spec.named_twin == no_twin) return nullptr;
  if (spec.named_twin != header_twin && !WEIR_TRY(twin_url(spec)))
    return spec.url.node.error("the twin of an HTTP address is another URL, header or none");
  return twin_spec<Spec>(spec, [](Spec&) {});
}

/// For `EndpointSpec::twins`. `twin` is the result of that, or null.
std::vector<std::unique_ptr<config::Twin>> http_twins(const config::EndpointSpec& spec,
                                                      const config::EndpointSpec* twin);

/// `settings`, with every request naming the run.
http::ClientSettings naming_the_run(http::ClientSettings settings, const Lane& lane);

}  // namespace weir::connectors
