#pragma once

#include <optional>
#include <string>

#include "clients/http/client.hpp"
#include "config/options.hpp"
#include "config/url.hpp"

namespace weir::connectors {

/// The options of every connector that calls an HTTP server.
struct RemoteOptions {
  config::Entries<std::string> headers;
  std::string user;
  Secret password;
  Secret token;
  net::TlsOptions tls;
  Duration timeout = std::chrono::seconds(30);

  void declare(config::Options& options);

  /// The URL's scheme says whether to use TLS: it does if it ends in "https".
  Result<http::ClientSettings> settings_for(const config::Url& url,
                                            std::optional<uint16_t> default_port = {}) const;
};

inline bool uses_tls(const config::Url& url) { return url.scheme.ends_with("https"); }

/// Where a URL points. Without `default_port`, that is HTTP's or HTTPS's.
Result<net::Address> address_of(const config::Url& url, std::optional<uint16_t> default_port = {});

/// Adds a header to every request, unless the user has given it.
void add_default_field(http::ClientSettings& settings, std::string_view name, std::string_view value);

inline bool is_success(int status) { return status >= 200 && status < 300; }

/// Whether a status blames what was sent, and not the server, the credentials or the address.
bool blames_the_request(int status);

/// "answered 404 Not Found: " and the start of the body.
std::string describe(const http::Incoming& response);

/// Makes a connection wait as long as a server has asked with `Retry-After`.
class RetryAfter {
 public:
  void note(const http::Incoming& response);
  Status wait(const std::stop_token& cancel);

 private:
  std::optional<Instant> until_;
};

}  // namespace weir::connectors
