#include "server/console/gate.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "clients/http/bearer.hpp"

namespace weir::server {
namespace {

// The port does not count, so that a tunnel works.
bool is_own_host(const Gate& gate, std::string_view field) {
  const Result<net::Address> named = net::Address::parse(field, 80);
  if (!named || field.empty() || field.starts_with(':')) return false;
  const std::string& host = named->host;
  return host == gate.address.host || host == "localhost" || host == "127.0.0.1" || host == "::1" ||
         (gate.listens_everywhere() && named->has_ip_address()) ||
         std::ranges::any_of(gate.hosts,
                             [&](const std::string& own) { return equals_ignoring_case(own, host); });
}

// It is https behind a proxy that ends TLS.
bool is_origin_of(std::string_view origin, std::string_view host) {
  return equals_ignoring_case(origin, fmt::format("http://{}", host)) ||
         equals_ignoring_case(origin, fmt::format("https://{}", host));
}

}  // namespace

std::optional<http::Reply> Gate::screen(const http::Incoming& request) const {
  const std::string_view host = http::find(request.fields, "host").value_or("");
  if (!is_own_host(*this, host))
    return http::Reply::error(403,
                              "the console does not answer to this Host; if it should, name it with --host");
  if (const auto origin = http::find(request.fields, "origin"); origin && !is_origin_of(*origin, host))
    return http::Reply::error(403, "the console takes no requests from pages of another Origin");
  if (request.target.starts_with("/api/") && !http::carries_token(request.fields, token.reveal())) {
    return http::Reply::error(401,
                              "give the token that `weir console` prints, as Authorization: Bearer TOKEN",
                              {"WWW-Authenticate", "Bearer"});
  }
  return std::nullopt;
}

}  // namespace weir::server
