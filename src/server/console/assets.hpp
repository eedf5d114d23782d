#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "clients/http/server.hpp"

// What the build makes of console/.

namespace weir::server {

/// The console's page, script, styles or icon, or the API's description. None of them holds any data.
std::optional<http::Reply> find_asset(std::string_view path);

/// A page that needs nothing else, and shows `json`, which is what console/src/report.tsx calls `Content`.
std::string html_report(std::string_view json);

}  // namespace weir::server
