#pragma once

#include "clients/mongodb/client.hpp"
#include "config/options.hpp"
#include "config/url.hpp"

namespace weir::connectors {

/// The options that name a MongoDB collection, for all three of its roles.
struct MongoCollection {
  mongodb::Address address;
  std::string name;  ///< Without credentials.

  void declare(config::Options& options, bool is_required = true) {
    options.add("collection", address.collection, "The collection, in the URL's database.").is_required =
        is_required;
    options.add("timeout", address.timeout,
                "How long the server may stay silent before the request is tried again.");
  }

  Status prepare(const config::Url& url) {
    address.url = url.scheme + url.text.substr(url.scheme.size());
    name = fmt::format("{}#{}", url.shown, address.collection);
    if (address.collection.empty()) return url.node.error("the collection's name is empty");
    const Status valid = address.check();
    return valid ? valid : url.node.error("{}", valid.error().message);
  }
};

inline constexpr std::initializer_list<const char*> mongodb_schemes{"mongodb", "mongodb+srv"};

}  // namespace weir::connectors
