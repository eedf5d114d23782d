#include "server/console/api.hpp"

#include <charconv>

#include "base/text.hpp"
#include "clients/http/uri.hpp"
#include "record/json_reader.hpp"
#include "record/json_text.hpp"

namespace weir::server {
namespace {

bool is_text(std::string_view bytes) { return is_utf8(bytes) && !bytes.contains('\0'); }

}  // namespace

Result<Request> Request::read(const http::Incoming& incoming, std::string_view name) {
  Request request;
  request.name = http::percent_decode(name);
  if (const size_t mark = incoming.target.find('?'); mark != std::string_view::npos)
    request.parameters_.insert_range(http::decode_query(incoming.target.substr(mark + 1)));
  if (incoming.body.size() > 0) {
    Arena arena;
    const Result<Value> body = parse_json(incoming.body.view(), arena);
    if (!body || !body->is(Kind::object)) return config_error("the body must be a JSON object");
    for (const Member& member : body->members(arena)) {
      request.parameters_[std::string(member.key.text(arena))] = text_or_json(member.value, arena);
    }
  }
  bool readable = is_text(request.name);
  for (const auto& [parameter, value] : request.parameters_) readable &= is_text(value);
  if (!readable) return config_error("names and parameters must be UTF-8, without NUL");
  return request;
}

std::string Request::text(const std::string& parameter) const {
  const auto found = parameters_.find(parameter);
  return found == parameters_.end() ? "" : found->second;
}

Result<int64_t> Request::number(const std::string& parameter) const {
  const std::string digits = text(parameter);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (!digits.empty() && (error != std::errc{} || *end != '\0' || value < 0))
    return config_error("{} must be a whole number from 0 on", parameter);
  return value;
}

http::Reply not_found(std::string_view what, std::string_view name) {
  return http::Reply::error(404, fmt::format("there is no {} \"{}\"", what, name));
}

std::string json_list(std::span<const std::string> documents) { return "[" + join(documents, ",") + "]"; }

Figures members_of(Value object, std::initializer_list<std::string_view> names, Arena& arena) {
  Figures figures;
  for (const std::string_view name : names) {
    if (const Value value = object.get(name, arena); value.present()) figures.add_json(name, to_json(value));
  }
  return figures;
}

std::string shortened(std::string_view text) { return abbreviate(text, size_t{16} << 10); }

}  // namespace weir::server
