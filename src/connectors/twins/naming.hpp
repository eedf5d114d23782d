#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/function_ref.hpp"
#include "config/component.hpp"

// The `twin` option, and what follows from it for every connector.

namespace weir::connectors {

/// How long test data is kept.
inline constexpr Duration twin_lifetime = std::chrono::hours(24);

inline constexpr std::string_view twin_suffix = "_test";
inline constexpr std::string_view no_twin = "none";
inline constexpr std::string_view header_twin = "header";

void declare_twin(config::Options& options, config::EndpointSpec& spec);

/// The option's value if it is a URL, which must be of the endpoint's own kind.
Result<std::optional<config::Url>> twin_url(const config::EndpointSpec& spec);

/// What the option names, or else `production` with the suffix.
std::string twin_name(const config::EndpointSpec& spec, std::string_view production);

/// For a topic or index, which is a URL's path. A `twin` that is a URL has named it already.
void rename_path(config::Url& twin, const config::EndpointSpec& spec);

/// For `prepare`: the same endpoint with all its options, at the twin's address. `rename` is given a copy,
/// whose URL is the option's if that is one. Null if there is no twin.
template <class Spec>
Result<std::shared_ptr<const Spec>> twin_spec(const Spec& spec, FunctionRef<void(Spec&)> rename) {
  if (spec.named_twin == no_twin) return nullptr;
  auto twin = std::make_shared<Spec>(spec);
  twin->named_twin = no_twin;
  twin->url = WEIR_TRY(twin_url(spec)).value_or(spec.url);
  rename(*twin);
  if (Status prepared = twin->prepare(); !prepared) {
    // A name that cannot take the suffix is no reason to refuse a pipeline that may never be tested.
    if (spec.named_twin.empty()) return nullptr;
    return config_error("{} (in its twin)", prepared.error().message);
  }
  return twin;
}

inline std::vector<std::unique_ptr<config::Twin>> only(std::unique_ptr<config::Twin> twin) {
  std::vector<std::unique_ptr<config::Twin>> twins;
  twins.push_back(std::move(twin));
  return twins;
}

/// `text` as one word of a shell's command.
std::string shell_word(std::string_view text);

}  // namespace weir::connectors
