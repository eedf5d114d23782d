#include "connectors/opensearch/index.hpp"

#include "base/text.hpp"
#include "clients/http/uri.hpp"

namespace weir::connectors {

void IndexOptions::declare(config::Options& options) {
  remote.declare(options);
  options.add("api_key", api_key, "An encoded key for `Authorization: ApiKey`.");
}

Status IndexOptions::prepare(const config::Url& url) {
  constexpr uint16_t default_port = 9200;
  std::string_view index = url.path;
  if (index.ends_with('/')) index.remove_suffix(1);
  if (index.starts_with('/')) index.remove_prefix(1);
  if (index.empty() || index.contains('/') || index == "." || index == ".." || !url.query.empty())
    return url.node.error("the URL must end in the name of an index, as in {}://localhost:9200/orders",
                          url.scheme);
  name = http::percent_encode(index);
  RemoteOptions with_key = remote;
  if (!api_key.empty()) with_key.headers.emplace_back("Authorization", "ApiKey " + api_key.reveal());
  client = WEIR_TRY(with_key.settings_for(url, default_port));
  return {};
}

}  // namespace weir::connectors
