#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "clients/kafka/client.hpp"
#include "config/options.hpp"
#include "config/url.hpp"

namespace weir::connectors::kafka {

/// Where a cluster is and how to log in to it: the options that the source and the sink share.
class Cluster {
 public:
  void declare(config::Options& options);

  /// The client's settings: `defaults`, then the options, then the user's properties.
  Result<clients::kafka::Settings> settings(const config::Url& url,
                                            clients::kafka::Properties defaults) const;

 private:
  struct Tls {
    std::filesystem::path ca;
    std::filesystem::path certificate;
    std::filesystem::path key;
    Secret key_password;

    void declare(config::Options& options);
    void apply(clients::kafka::Properties& properties) const;
  };

  struct Sasl {
    std::string mechanism;
    std::string user;
    Secret password;
    std::filesystem::path token_file;
    std::string token_url;
    std::string client_id;
    Secret client_secret;
    std::string scope;

    void declare(config::Options& options);
    Status apply(const config::Node& where, clients::kafka::Settings& settings) const;
  };

  Status apply_properties(clients::kafka::Properties& properties) const;

  std::optional<Tls> tls_;
  std::optional<Sasl> sasl_;
  config::Node properties_;
};

}  // namespace weir::connectors::kafka
