#include "server/console/assets.hpp"

#include <array>

// #embed is standard from C++26 on.
#pragma GCC diagnostic ignored "-Wc++26-extensions"

namespace weir::server {
namespace {

constexpr unsigned char page[] = {
#embed "index.html"
};
constexpr unsigned char script[] = {
#embed "console.js"
};
constexpr unsigned char styles[] = {
#embed "console.css"
};
constexpr unsigned char icon[] = {
#embed "icon.svg"
};
constexpr unsigned char description[] = {
#embed "openapi.json"
};
constexpr unsigned char report[] = {
#embed "report.html"
};

std::string_view text_of(std::span<const unsigned char> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

struct Asset {
  std::string_view path;
  std::string_view content_type;
  std::span<const unsigned char> bytes;
};

constexpr std::array assets{Asset{"/", "text/html; charset=utf-8", page},
                            Asset{"/console.js", "text/javascript; charset=utf-8", script},
                            Asset{"/console.css", "text/css; charset=utf-8", styles},
                            Asset{"/icon.svg", "image/svg+xml", icon},
                            Asset{"/openapi.json", "application/json", description}};

}  // namespace

std::optional<http::Reply> find_asset(std::string_view path) {
  for (const Asset& asset : assets) {
    if (asset.path == path)
      return http::Reply{.body = std::string(text_of(asset.bytes)), .content_type = asset.content_type};
  }
  return std::nullopt;
}

std::string html_report(std::string_view json) {
  constexpr std::string_view mark = "@REPORT@";
  const std::string_view whole = text_of(report);
  const size_t place = whole.find(mark);
  std::string html(whole.substr(0, place));
  // It goes into a script element, which only a "<" can end. In JSON that is always inside a string.
  for (const char& c : json) html += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return html.append(whole.substr(place + mark.size()));
}

}  // namespace weir::server
