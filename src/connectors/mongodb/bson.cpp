#include "connectors/mongodb/bson.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/handle.hpp"
#include "base/text.hpp"
#include "base/time_text.hpp"
#include "clients/mongodb/document.hpp"
#include "connectors/stores/keyed_rows.hpp"
#include "formats/exact_number.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

using mongodb::Document;

constexpr unsigned most_nesting = 100;
constexpr size_t most_document_bytes = size_t{16} << 20;
constexpr size_t object_id_digits = 24;

bool is_object_id(std::string_view text) {
  return text.size() == object_id_digits && bson_oid_is_valid(text.data(), text.size());
}

Value object_id(const bson_oid_t* id, Arena& arena) {
  char* hex = arena.allocate<char>(object_id_digits + 1);
  bson_oid_to_string(id, hex);
  return object_of("$oid", Value::plain_string({hex, object_id_digits}), arena);
}

Result<Value> read_extended(const bson_iter_t& at, Arena& arena) {
  const Document wrapper(bson_new());
  bson_append_iter(wrapper.get(), "v", 1, &at);
  const Handle<char, bson_free> json(bson_as_relaxed_extended_json(wrapper.get(), nullptr));
  if (!json) return bad_record("field \"{}\" is not valid BSON", bson_iter_key(&at));
  return WEIR_TRY(parse_json(json.get(), arena)).get("v", arena);
}

Result<Value> read_container(bson_iter_t& items, bool array, Arena& arena);

Result<Value> read_value(const bson_iter_t& at, Arena& arena) {
  switch (const bson_type_t type = bson_iter_type(&at)) {
    case BSON_TYPE_NULL:
      return Value::null();
    case BSON_TYPE_BOOL:
      return Value::boolean(bson_iter_bool(&at));
    case BSON_TYPE_INT32:
    case BSON_TYPE_INT64:
      return Value::integer(bson_iter_as_int64(&at));
    case BSON_TYPE_DOUBLE:
      if (std::isfinite(bson_iter_double(&at))) return Value::real(bson_iter_double(&at));
      break;
    case BSON_TYPE_DECIMAL128: {
      bson_decimal128_t decimal;
      bson_iter_decimal128(&at, &decimal);
      char* text = arena.allocate<char>(BSON_DECIMAL128_STRING);
      bson_decimal128_to_string(&decimal, text);
      if (std::string_view(text).back() <= '9') return Value::number_text(text).stable();
      break;
    }
    case BSON_TYPE_UTF8: {
      uint32_t size = 0;
      const char* text = bson_iter_utf8(&at, &size);
      return Value::string_or_bytes({text, size}).stable();
    }
    case BSON_TYPE_BINARY: {
      bson_subtype_t subtype{};
      uint32_t size = 0;
      const uint8_t* bytes = nullptr;
      bson_iter_binary(&at, &subtype, &size, &bytes);
      if (subtype == BSON_SUBTYPE_BINARY)
        return Value::bytes({reinterpret_cast<const char*>(bytes), size}).stable();
      break;
    }
    case BSON_TYPE_OID:
      return object_id(bson_iter_oid(&at), arena);
    case BSON_TYPE_DATE_TIME: {
      constexpr int64_t year_10000_ms = 253'402'300'800'000;
      const int64_t ms = bson_iter_date_time(&at);
      if (ms < 0 || ms >= year_10000_ms) break;
      return object_of("$date", Value::plain_string(arena.copy(format_time(Timestamp::from_units(ms, 1000)))),
                       arena);
    }
    case BSON_TYPE_DOCUMENT:
    case BSON_TYPE_ARRAY:
      if (bson_iter_t items; bson_iter_recurse(&at, &items))
        return read_container(items, type == BSON_TYPE_ARRAY, arena);
      break;
    default:
      break;
  }
  return read_extended(at, arena);
}

Result<Value> read_container(bson_iter_t& items, bool array, Arena& arena) {
  thread_local std::vector<Member> stack;
  const size_t first = stack.size();
  const auto pop = [&](void*) { stack.resize(first); };
  const std::unique_ptr<void, decltype(pop)> popped(&stack, pop);
  while (bson_iter_next(&items)) {
    const std::string_view name(bson_iter_key(&items), bson_iter_key_len(&items));
    if (!array && !is_utf8(name)) return bad_record("a field's name is not UTF-8");
    const Value value = WEIR_TRY(read_value(items, arena));
    stack.emplace_back(Value::string(name).stable(), value);
  }
  const std::span<const Member> members = std::span(stack).subspan(first);
  if (!array) return Value::object(arena.copy(members));
  auto* elements = arena.allocate<Value>(members.size());
  std::ranges::transform(members, elements, &Member::value);
  return Value::array({elements, members.size()});
}

bool is_extended_json(std::span<const Member> members) {
  static constexpr std::array<std::string_view, 13> names{
      "$oid",       "$date",   "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal",    "$binary",
      "$timestamp", "$minKey", "$maxKey",    "$uuid",       "$code",         "$regularExpression"};
  return members.size() == 1 && members[0].name().starts_with('$') &&
         std::ranges::contains(names, members[0].name());
}

Status append_extended(bson_t* to, std::string_view name, Value value, Arena& arena) {
  if (const Value hex = value.get("$oid", arena); hex.is(Kind::string) && is_object_id(hex.raw())) {
    bson_oid_t id;  // every document has one, so it is spared the parser
    bson_oid_init_from_string_unsafe(&id, hex.raw().data());
    bson_append_oid(to, name.data(), static_cast<int>(name.size()), &id);
    return {};
  }
  const std::string json = fmt::format(R"({{"v":{}}})", to_json(value));
  bson_error_t error;
  const Document parsed(
      bson_new_from_json(reinterpret_cast<const uint8_t*>(json.data()), std::ssize(json), &error));
  bson_iter_t at;
  if (!parsed || !bson_iter_init_find(&at, parsed.get(), "v"))
    return bad_record("field \"{}\" is not valid Extended JSON: {}", name, parsed ? "" : error.message);
  bson_append_iter(to, name.data(), static_cast<int>(name.size()), &at);
  return {};
}

Status append_number(bson_t* to, std::string_view name, Value value) {
  const auto size = static_cast<int>(name.size());
  const Value number = value.parsed_number();
  if (number.form() == Value::Form::integer) {
    if (std::in_range<int32_t>(number.as_integer())) {
      bson_append_int32(to, name.data(), size, static_cast<int32_t>(number.as_integer()));
    } else {
      bson_append_int64(to, name.data(), size, number.as_integer());
    }
    return {};
  }
  if (value.form() != Value::Form::number_text || formats::exact_double(value.raw())) {
    bson_append_double(to, name.data(), size, number.as_double());
    return {};
  }
  bson_decimal128_t decimal;
  if (!bson_decimal128_from_string(std::string(value.raw()).c_str(), &decimal)) {
    return bad_record("MongoDB would round {} in field \"{}\", as it keeps 34 digits; write it as a string",
                      abbreviate(value.raw(), 100), name);
  }
  bson_append_decimal128(to, name.data(), size, &decimal);
  return {};
}

Status append_value(bson_t* to, std::string_view name, Value value, unsigned depth, Arena& arena);

Status append_members(bson_t* to, std::span<const Member> members, unsigned depth, Arena& arena) {
  for (const Member& member : members) {
    if (member.name().contains('\0'))
      return bad_record("MongoDB cannot hold the character U+0000 in a field's name");
    WEIR_TRY(append_value(to, member.name().empty() ? "" : member.name(), member.value, depth, arena));
  }
  return {};
}

Status append_container(bson_t* to, std::string_view name, Value value, unsigned depth, Arena& arena) {
  if (depth >= most_nesting) return bad_record("MongoDB takes at most {} levels of nesting", most_nesting);
  bson_t child;
  Status status;
  if (value.is(Kind::object)) {
    const std::span<const Member> members = value.members(arena);
    if (is_extended_json(members)) return append_extended(to, name, value, arena);
    bson_append_document_begin(to, name.data(), static_cast<int>(name.size()), &child);
    status = append_members(&child, members, depth + 1, arena);
    bson_append_document_end(to, &child);
    return status;
  }
  bson_append_array_begin(to, name.data(), static_cast<int>(name.size()), &child);
  const std::span<const Value> elements = value.elements(arena);
  for (size_t index = 0; status && index < elements.size(); ++index) {
    const fmt::format_int key(index);
    status = append_value(&child, {key.data(), key.size()}, elements[index], depth + 1, arena);
  }
  bson_append_array_end(to, &child);
  return status;
}

Status append_value(bson_t* to, std::string_view name, Value value, unsigned depth, Arena& arena) {
  const auto size = static_cast<int>(name.size());
  if (value.is(Kind::number)) return append_number(to, name, value);
  if (value.kind() >= Kind::array) return append_container(to, name, value, depth, arena);
  if (value.is(Kind::string)) {
    const std::string_view content = value.content(arena);
    const char* bytes = content.empty() ? "" : content.data();  // a null pointer would append null
    if (value.form() == Value::Form::bytes) {
      bson_append_binary(to, name.data(), size, BSON_SUBTYPE_BINARY, reinterpret_cast<const uint8_t*>(bytes),
                         content.size());
    } else {
      bson_append_utf8(to, name.data(), size, bytes, static_cast<int>(content.size()));
    }
  } else if (value.is(Kind::boolean)) {
    bson_append_bool(to, name.data(), size, value.as_boolean());
  } else {
    bson_append_null(to, name.data(), size);
  }
  return {};
}

// Whether a value that was parsed from a key can be asked for, and as nothing but data.
bool is_plain_id(Value value, Arena& arena) {
  if (value.is(Kind::object)) {
    const std::span<const Member> members = value.members(arena);
    const auto is_operator = [](const Member& member) { return member.name().starts_with('$'); };
    if (std::ranges::any_of(members, is_operator) &&
        (!is_extended_json(members) || members[0].name() == "$regularExpression"))
      return false;
  }
  const Member probe{Value::string("v"), value};
  return value.kind() > Kind::null && !value.is(Kind::string) && to_bson({&probe, 1}, arena).has_value();
}

}  // namespace

Result<Value> from_bson(mongodb::Bson document, Arena& arena) {
  bson_iter_t items;
  if (!bson_iter_init_from_data(&items, reinterpret_cast<const uint8_t*>(document.data()), document.size()))
    return bad_record("the document is not valid BSON");
  return read_container(items, false, arena);
}

Result<mongodb::Bson> to_bson(std::span<const Member> members, Arena& arena) {
  thread_local const Document document(bson_new());
  bson_reinit(document.get());
  WEIR_TRY(append_members(document.get(), members, 0, arena));
  if (document->len > most_document_bytes)
    return bad_record("the document is larger than MongoDB's limit of 16 MiB");
  return arena.copy(
      std::string_view(reinterpret_cast<const char*>(bson_get_data(document.get())), document->len));
}

Value new_object_id(Arena& arena) {
  bson_oid_t id;
  bson_oid_init(&id, nullptr);
  return object_id(&id, arena);
}

std::string_view id_text(Value id, Arena& arena) {
  const Value hex = id.is(Kind::object) ? id.get("$oid", arena) : Value();
  return key_text(hex.is(Kind::string) ? hex : id, arena);
}

Result<mongodb::Bson> key_filter(std::string_view field, std::span<const std::string_view> keys,
                                 Arena& arena) {
  std::vector<Value> ids;
  for (const std::string_view key : keys) {
    ids.push_back(Value::string_or_bytes(key));
    if (is_object_id(key)) ids.push_back(object_of("$oid", Value::string(key), arena));
    if (key.find_first_of("-0123456789{tf") != 0) continue;
    if (const Result<Value> parsed = parse_json(key, arena); parsed && is_plain_id(*parsed, arena))
      ids.push_back(*parsed);
  }
  const Member filter{Value::string(field), object_of("$in", Value::array(ids), arena)};
  return to_bson({&filter, 1}, arena);
}

}  // namespace weir::connectors
