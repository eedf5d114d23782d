#pragma once

#include <string>
#include <vector>

#include "clients/http/client.hpp"
#include "config/options.hpp"

namespace weir::verdict {

/// Asks one Prometheus server for instant values. One thread uses it at a time.
class Prometheus {
 public:
  struct Server {
    std::string url;  ///< Without secrets.
    http::ClientSettings settings;

    /// From a URL, or a map of `url` and credentials.
    static Result<Server> parse(const config::Node& endpoint, config::Scope& scope);
  };

  explicit Prometheus(const Server& server) : url_(server.url), client_(server.settings) {}

  /// One value for each series. None at all is an error.
  Result<std::vector<double>> ask(const std::string& query, const std::stop_token& cancel);

 private:
  const std::string url_;
  http::Client client_;
};

}  // namespace weir::verdict
