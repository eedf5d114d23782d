#include "connectors/http/remote.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

#include "base/base64.hpp"
#include "base/text.hpp"

namespace weir::connectors {
namespace {

Result<std::string> authorization(const RemoteOptions& options, const config::Url& url) {
  const std::string& user = options.user.empty() ? url.user : options.user;
  const Secret& password = options.password.empty() ? url.password : options.password;
  if (user.empty() && password.empty())
    return options.token.empty() ? ""
                                 : "Bearer " + Secret(std::string(trim(options.token.reveal()))).reveal();
  if (!options.token.empty()) return url.node.error("give either a token, or a user and password");
  return "Basic " + Secret(base64_encode(user + ":" + password.reveal())).reveal();
}

// The header holds either seconds or a date.
int64_t seconds_asked(std::string_view header) {
  int64_t seconds = 0;
  if (std::from_chars(header.begin(), header.end(), seconds).ec == std::errc{}) return seconds;
  std::tm date{};
  if (strptime(std::string(header).c_str(), "%a, %d %b %Y %T GMT", &date) == nullptr) return 0;
  return timegm(&date) - (Clock::system().epoch_ms() / 1000);
}

}  // namespace

void RemoteOptions::declare(config::Options& options) {
  options.add("headers", headers,
              "Headers to send with every request. Values such as `Authorization`'s are hidden as secrets.");
  options.add("user", user, "The user for basic authentication. It can also be in the URL.");
  options.add("password", password, "That user's password.");
  options.add("token", token, "A token for `Authorization: Bearer`.");
  options.add("tls", tls, "Certificates, for a URL whose scheme ends in `https`.");
  options.add("timeout", timeout, "How long one request may take.");
}

Result<http::ClientSettings> RemoteOptions::settings_for(const config::Url& url,
                                                         std::optional<uint16_t> default_port) const {
  http::ClientSettings settings{
      .address = WEIR_TRY(address_of(url, default_port)), .fields = headers, .timeout = timeout};
  if (const std::string value = WEIR_TRY(authorization(*this, url)); !value.empty())
    add_default_field(settings, "Authorization", value);
  for (auto& [name, value] : settings.fields) {
    value = std::string(trim(value));
    if (!http::is_field_name(name) || !http::is_field_value(value))
      return url.node.error("the header \"{}\" holds a character that HTTP does not allow", printable(name));
    if (http::is_transport_field(name) && !equals_ignoring_case(name, "host"))
      return url.node.error("the header {} cannot be set: weir manages the connection itself", name);
    // A server's answer may quote the credential without the word before it.
    if (names_a_secret(name)) static_cast<void>(Secret(value.substr(value.rfind(' ') + 1)));
  }
  if (uses_tls(url)) {
    Result<net::TlsContext> context = tls.for_client();
    if (!context) return within(url.node.place(), context.error());
    settings.tls = *context;
  } else if (tls.given()) {
    return url.node.error("tls is given, but the URL's scheme does not end in https");
  }
  return settings;
}

Result<net::Address> address_of(const config::Url& url, std::optional<uint16_t> default_port) {
  Result<net::Address> address =
      net::Address::parse(url.hosts, default_port.value_or(uses_tls(url) ? 443 : 80));
  if (!address) return within(url.node.place(), address.error());
  return address;
}

void add_default_field(http::ClientSettings& settings, std::string_view name, std::string_view value) {
  const auto has_name = [&](const auto& field) { return equals_ignoring_case(field.first, name); };
  if (std::ranges::none_of(settings.fields, has_name)) settings.fields.emplace_back(name, value);
}

bool blames_the_request(int status) {
  static constexpr std::array blameless{401, 403, 404, 407, 408, 429};
  return status >= 400 && status < 500 && !std::ranges::contains(blameless, status);
}

std::string describe(const http::Incoming& response) {
  constexpr size_t excerpt_bytes = 500;
  std::string text = fmt::format("answered {} {}", response.status, http::status_text(response.status));
  const auto location = http::find(response.fields, "location");
  if (location && response.status / 100 == 3) {
    return fmt::format("{}; if {} is right, make it the URL", text,
                       printable(location->substr(0, location->find('?'))));
  }
  // Secrets are hidden before the cut, which could otherwise leave half of one.
  const std::string body = redact(trim(response.body.view()).substr(0, 16 * excerpt_bytes));
  const std::string excerpt = abbreviate(body, excerpt_bytes);
  return excerpt.empty() || !is_utf8(excerpt) ? text : text + ": " + printable(excerpt);
}

void RetryAfter::note(const http::Incoming& response) {
  constexpr int64_t longest_seconds = 300;
  if (const auto header = http::find(response.fields, "retry-after")) {
    const std::chrono::seconds delay(std::clamp<int64_t>(seconds_asked(*header), 0, longest_seconds));
    until_ = Clock::system().now() + delay;
  }
}

Status RetryAfter::wait(const std::stop_token& cancel) {
  if (until_ && !sleep_for(*until_ - Clock::system().now(), cancel))
    return unavailable("cancelled while waiting as the server asked");
  until_.reset();
  return {};
}

}  // namespace weir::connectors
