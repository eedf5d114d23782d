#include "pipeline/stored_bytes.hpp"

#include <vector>

#include "base/base64.hpp"
#include "base/text.hpp"

namespace weir::pipeline {
namespace {

std::string base64_name(std::string_view name) { return fmt::format("{}_base64", name); }

}  // namespace

void store_bytes(ObjectBuilder& object, std::string_view name, std::optional<std::string_view> bytes,
                 Arena& arena) {
  if (!bytes) {
    object.set(name, Value::null());
  } else if (is_utf8(*bytes)) {
    object.set(name, Value::string(arena.copy(*bytes)));
  } else {
    object.set(arena.copy(base64_name(name)), Value::string(arena.copy(base64_encode(*bytes))));
  }
}

Result<std::optional<std::string_view>> stored_bytes(Value object, std::string_view name, Arena& arena) {
  if (!object.is(Kind::object)) return std::nullopt;
  if (const Value text = object.get(name, arena); text.is(Kind::string)) return text.text(arena);
  const Value encoded = object.get(base64_name(name), arena);
  if (!encoded.is(Kind::string)) return std::nullopt;
  const auto bytes = base64_decode(encoded.text(arena));
  if (!bytes) return bad_record("{} is not base64", base64_name(name));
  return arena.copy(*bytes);
}

Value store_headers(std::span<const Header> headers, Arena& arena) {
  ArrayBuilder list(arena, headers.size());
  for (const Header& header : headers) {
    ObjectBuilder pair(arena);
    store_bytes(pair, "name", header.name, arena);
    store_bytes(pair, "value", header.value, arena);
    list.add(pair.finish());
  }
  return list.finish();
}

Result<std::span<const Header>> stored_headers(Value list, Arena& arena) {
  std::vector<Header> headers;
  for (const Value pair : list.is(Kind::array) ? list.elements(arena) : std::span<const Value>()) {
    const std::string_view name = WEIR_TRY(stored_bytes(pair, "name", arena)).value_or("");
    headers.push_back({name, WEIR_TRY(stored_bytes(pair, "value", arena))});
  }
  return arena.copy<Header>(headers);
}

}  // namespace weir::pipeline
