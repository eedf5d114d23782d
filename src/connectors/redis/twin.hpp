#pragma once

#include "connectors/redis/server.hpp"
#include "connectors/twins/naming.hpp"
#include "connectors/twins/stamped.hpp"
#include "formats/message_format.hpp"

// A key's twin is `test_RUN:key`. Its value is always a JSON object with the stamps: the record itself if
// that is one, and otherwise a wrapping of the bytes that production would store.

namespace weir::connectors {

/// Empty in production.
std::string redis_prefix(const Lane& lane);

/// A twin's value, with the bytes that production would have stored as its body.
Unstamped read_twin_value(std::string_view value, Arena& arena);

/// Whether this is test data: a key with some run's prefix, whose value names that run.
bool is_twin_entry(std::string_view key, std::string_view value);

/// As `twin_spec`.
template <class Spec>
Result<std::shared_ptr<const Spec>> redis_twin_spec(const Spec& spec, FunctionRef<void(Spec&)> adjust) {
  if (!spec.named_twin.empty() && spec.named_twin != no_twin && !WEIR_TRY(twin_url(spec)))
    return spec.url.node.error("in Redis, twin is the URL of another database, or none");
  return twin_spec<Spec>(spec, adjust);
}

/// `server` must outlive the result.
std::unique_ptr<config::Twin> key_twin(const config::Url& url, const RedisServer& server, const Lane& lane);

/// For `EndpointSpec::twins`, given the result of that.
template <class Spec>
std::vector<std::unique_ptr<config::Twin>> redis_twins(const std::shared_ptr<const Spec>& twin,
                                                       const Lane& lane) {
  if (twin == nullptr) return {};
  return only(key_twin(twin->url, twin->server, lane));
}

/// Turns a message that was encoded for production into one for the twin.
void stamp_message(Message& message, const formats::MessageFormat& format, const Lane& lane, Arena& arena);

}  // namespace weir::connectors
