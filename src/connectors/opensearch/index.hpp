#pragma once

#include <string>

#include "connectors/http/remote.hpp"
#include "record/value.hpp"

namespace weir::connectors {

/// The options that name an index and reach its cluster.
struct IndexOptions {
  RemoteOptions remote{.timeout = std::chrono::minutes(2)};  // the cluster itself waits a minute for a shard
  Secret api_key;

  std::string name;  ///< Percent-encoded.
  http::ClientSettings client;

  void declare(config::Options& options);
  Status prepare(const config::Url& url);
};

/// A member of a response, or an absent value if there is none or `object` is something else.
inline Value member_of(Value object, std::string_view name, Arena& arena) {
  return object.is(Kind::object) ? object.get(name, arena) : Value();
}

/// Empty unless the member is a string.
std::string_view text_in(Value object, std::string_view name, Arena& arena);
/// Zero unless the member is a number.
int64_t integer_in(Value object, std::string_view name, Arena& arena);

}  // namespace weir::connectors
