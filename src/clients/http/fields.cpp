#include "clients/http/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

#include "base/secret.hpp"
#include "base/text.hpp"

namespace weir::http {

std::optional<std::string_view> find(Fields fields, std::string_view name) {
  for (const Field& field : std::views::reverse(fields)) {
    if (equals_ignoring_case(field.name, name)) return field.value;
  }
  return std::nullopt;
}

bool is_field_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").contains(c);
  });
}

bool is_field_value(std::string_view value) {
  return std::ranges::none_of(value, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
}

bool is_transport_field(std::string_view name) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"host", "content-length", "connection", "accept-encoding", "content-encoding", "transfer-encoding",
       "expect", "keep-alive", "proxy-connection", "te", "trailer", "upgrade", "http2-settings"});
  return std::ranges::any_of(names,
                             [&](std::string_view known) { return equals_ignoring_case(name, known); });
}

void write_fields(Fields fields, Buffer& out) {
  for (const auto& [name, value] : fields) {
    out.append(name);
    out.append(": ");
    out.append(value);
    out.append("\r\n");
  }
}

void write_content_length(size_t bytes, Buffer& out) {
  const fmt::format_int length(bytes);
  write_fields({{{"Content-Length", {length.data(), length.size()}}}}, out);
}

// Services name their credentials freely: X-Auth-Key, X-Goog-IAP-JWT-Assertion, X-Amzn-Oidc-Data.
bool names_a_credential(std::string_view name) {
  static constexpr auto parts = std::to_array<std::string_view>(
      {"auth-", "-auth", "authentication", "jwt", "oidc", "token", "access-key"});
  const std::string lower = to_lower(name);
  return names_a_secret(name) ||
         std::ranges::any_of(parts, [&](std::string_view part) { return lower.contains(part); });
}

}  // namespace weir::http
