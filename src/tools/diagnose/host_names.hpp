#pragma once

#include <string>
#include <string_view>

// Calls and metrics come from different agents, which seldom spell a host alike.

namespace weir::tools::diagnose {

/// Whether it is an IP address, with or without a port.
bool is_address(std::string_view host);

/// In lower case, and without a port or a domain: "Web-1.example.com:9100" is "web-1".
std::string short_name(std::string_view host);

/// A short name without what tells replicas apart: "cart-7d9f8b6c5d-x2k4q" and "cart-0" are both "cart".
std::string_view workload_of(std::string_view name);

}  // namespace weir::tools::diagnose
