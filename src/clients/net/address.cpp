#include "clients/net/address.hpp"

#include <arpa/inet.h>

#include <charconv>

#include "base/text.hpp"

namespace weir::net {

Result<Address> Address::parse(std::string_view text, std::optional<uint16_t> default_port) {
  const size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  std::string_view host = text.substr(0, colon);
  Address address{.port = default_port.value_or(0)};
  if (colon != std::string_view::npos || !default_port) {
    const std::string_view port = text.substr(colon + 1);
    const auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
    if (error != std::errc{} || end != port.end() || address.port == 0)
      return config_error("\"{}\" needs a port from 1 to 65535, as in 127.0.0.1:8080", text);
    if (colon == std::string_view::npos) host = {};
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.find_first_of(",/ \t\r\n") != std::string_view::npos)
    return config_error("\"{}\" is not one host and its port", text);
  address.host = host.empty() ? "127.0.0.1" : to_lower(host);
  return address;
}

bool Address::has_ip_address() const {
  in6_addr parsed{};
  return inet_pton(host.contains(':') ? AF_INET6 : AF_INET, host.c_str(), &parsed) == 1;
}

std::string Address::text() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace weir::net
