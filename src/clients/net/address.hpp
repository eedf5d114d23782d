#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace weir::net {

struct Address {
  std::string host;  ///< A name or an IP address, without brackets.
  uint16_t port = 0;

  /// "host:port", "[::1]:port", or with `default_port` a host alone. No host means loopback.
  static Result<Address> parse(std::string_view text, std::optional<uint16_t> default_port = {});

  bool has_ip_address() const;
  std::string text() const;

  bool operator==(const Address&) const = default;
};

}  // namespace weir::net
