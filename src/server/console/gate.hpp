#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/secret.hpp"
#include "clients/http/server.hpp"

namespace weir::server {

/// Decides who may ask the console. A page of another site must get nothing, also if its name has been made
/// to resolve to this address, and nor must another user of this machine.
struct Gate {
  net::Address address;            ///< Where the console listens.
  std::vector<std::string> hosts;  ///< Further names by which it is reached.
  Secret token;

  /// The refusal, if there is one. Only what is under /api/ needs the token.
  std::optional<http::Reply> screen(const http::Incoming& request) const;

  bool listens_everywhere() const { return address.host == "0.0.0.0" || address.host == "::"; }
};

}  // namespace weir::server
