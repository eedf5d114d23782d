#include "config/url.hpp"

#include <algorithm>
#include <boost/url/pct_string_view.hpp>
#include <cctype>

#include "base/text.hpp"
#include "config/percent_decode.hpp"

// Cut by hand because lists of hosts, which Kafka and the databases use, are not URLs to a strict parser.

namespace weir::config {
namespace {

Secret secret_from(std::string_view encoded) {
  static_cast<void>(Secret(std::string(encoded)));  // a library may quote it either way
  return Secret(percent_decode(encoded));
}

// Splits off and returns what follows the first `separator`.
std::string_view cut_tail(std::string_view& text, char separator) {
  const size_t at = std::min(text.size(), text.find(separator));
  const std::string_view tail = text.substr(std::min(text.size(), at + 1));
  text = text.substr(0, at);
  return tail;
}

Status parse_remote(std::string_view rest, Url& url) {
  const std::string_view query = cut_tail(rest, '?');
  const size_t slash = std::min(rest.size(), rest.find('/'));
  std::string_view hosts = rest.substr(0, slash);
  if (const size_t at = hosts.rfind('@'); at != std::string_view::npos) {
    std::string_view user = hosts.substr(0, at);
    url.password = secret_from(cut_tail(user, ':'));
    url.user = percent_decode(user);
    hosts.remove_prefix(at + 1);
  }
  for (const std::string_view host : split(hosts, ',')) {
    const size_t colon = host.ends_with(']') ? std::string_view::npos : host.rfind(':');
    if (colon != std::string_view::npos &&
        host.find_first_not_of("0123456789", colon + 1) != std::string_view::npos) {
      // Not quoted: this is what the first half of a password with a slash in it looks like.
      return url.node.error("the URL's port is not a number; in a password, write / as %2F and ? as %3F");
    }
  }
  url.hosts = hosts;
  url.path = percent_decode(rest.substr(slash));
  for (std::string_view name : split(query, '&')) {
    const std::string_view value = cut_tail(name, '=');
    if (name.empty()) continue;
    url.query.emplace_back(percent_decode(name),
                           names_a_secret(name) ? secret_from(value).reveal() : percent_decode(value));
  }
  url.shown = fmt::format("{}://{}{}", url.scheme, hosts, rest.substr(slash));
  return {};
}

}  // namespace

std::string percent_decode(std::string_view text) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  return encoded ? encoded->decode() : std::string(text);
}

Result<Url> Url::parse(const Node& node) {
  if (node.type != Node::Type::scalar || node.text.empty())
    return node.error("expected a URL, a path, or - for a standard stream");
  Url url{.scheme = "file", .path = node.text, .text = node.text, .shown = node.text, .node = node};
  const std::string_view text = node.text;
  const std::string scheme = to_lower(text.substr(0, text.find(':')));
  const bool has_scheme =
      scheme.size() < text.size() && !scheme.empty() &&
      std::ranges::all_of(
          scheme, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '+'; });
  if (!has_scheme) return url;
  const std::string_view rest = text.substr(scheme.size() + 1);
  if (scheme == "file" || scheme == "sqlite") {
    url.scheme = scheme;
    url.path = rest.starts_with("//") ? rest.substr(2) : rest;
  } else if (rest.starts_with("//")) {
    url.scheme = scheme;
    WEIR_TRY(parse_remote(rest.substr(2), url));
  }
  return url;
}

}  // namespace weir::config
