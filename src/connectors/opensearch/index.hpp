#pragma once

#include <string>

#include "connectors/http/remote.hpp"
#include "connectors/stores/members.hpp"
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

}  // namespace weir::connectors
