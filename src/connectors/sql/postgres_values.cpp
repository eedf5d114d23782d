#include "connectors/sql/postgres_values.hpp"

#include <algorithm>

#include "clients/sql/postgres.hpp"
#include "record/json_reader.hpp"

namespace weir::connectors {
namespace {

using Base = ColumnType::Base;

// "2024-05-01 10:00:00+02" as ISO 8601. What that has no form for, such as "infinity", is left alone.
std::string_view iso_timestamp(std::string_view text, Arena& arena) {
  constexpr size_t date_size = 10;
  constexpr size_t zone_size = 3;
  if (text.size() <= date_size || text[date_size] != ' ' || text.ends_with("BC")) return text;
  const char sign = text[text.size() - zone_size];
  std::string_view suffix = sign == '+' || sign == '-' ? ":00" : "";
  if (text.ends_with("+00")) {
    text.remove_suffix(zone_size);
    suffix = "Z";
  }
  char* iso = arena.allocate<char>(text.size() + suffix.size());
  char* end = copy_bytes(copy_bytes(iso, text), suffix);
  iso[date_size] = 'T';
  return {iso, end};
}

Value read_scalar(std::string_view text, Base base, Arena& arena) {
  switch (base) {
    case Base::integer:
    case Base::real:
    case Base::decimal:  // NaN and Infinity stay strings
      return (!text.empty() && text.back() <= '9' ? Value::number_text(text) : Value::string(text)).stable();
    case Base::boolean:
      return Value::boolean(text == "t");
    case Base::json:
      return parse_json(text, arena).value_or(Value::string(text));
    case Base::blob:
      return Value::bytes(sql::decode_bytea(text, arena.allocate<char>(text.size() / 2))).stable();
    case Base::timestamp:
      return Value::string(iso_timestamp(text, arena)).stable();
    default:  // the server converts text to UTF-8, or fails
      return Value::string(text).stable();
  }
}

// Takes one element, or one array of them, off the front of an array as the server wrote it.
Value read_element(std::string_view& text, Base base, Arena& arena, int dimensions = 0) {
  constexpr int most_dimensions = 6;  // the server's own limit
  if (text.starts_with('{') && dimensions < most_dimensions) {
    std::vector<Value> elements;
    while (text.size() > 1 && text[0] != '}') {
      text.remove_prefix(1);
      if (text[0] != '}') elements.push_back(read_element(text, base, arena, dimensions + 1));
    }
    if (!text.empty()) text.remove_prefix(1);
    return Value::array(arena.copy<Value>(elements));
  }
  if (!text.starts_with('"')) {
    const std::string_view bare = text.substr(0, text.find_first_of(",}"));
    text.remove_prefix(bare.size());
    return bare == "NULL" ? Value::null() : read_scalar(bare, base, arena);
  }
  std::string unquoted;
  size_t at = 1;
  for (; at + 1 < text.size() && text[at] != '"'; ++at) unquoted += text[at] == '\\' ? text[++at] : text[at];
  text.remove_prefix(std::min(at + 1, text.size()));
  return read_scalar(arena.copy(unquoted), base, arena);
}

std::string_view hex_text(std::string_view bytes, Arena& arena) {
  constexpr std::string_view digits = "0123456789abcdef";
  char* text = arena.allocate<char>(2 + (2 * bytes.size()));
  char* end = copy_bytes(text, "\\x");
  for (const unsigned char byte : bytes) {
    *end++ = digits[byte >> 4];
    *end++ = digits[byte & 0xf];
  }
  return {text, end};
}

void append_array(Value array, Base base, Buffer& out, Arena& arena) {
  out.push_back('{');
  for (bool first = true; const Value element : array.elements(arena)) {
    if (!std::exchange(first, false)) out.push_back(',');
    if (element.is(Kind::null)) {
      out.append("NULL");
    } else if (element.is(Kind::array) && base != Base::json) {
      append_array(element, base, out, arena);
    } else {
      append_array_element(postgres_text(Cell::of({}, element, arena), {base}, arena), out);
    }
  }
  out.push_back('}');
}

// 5.0 is an integer to JSON, but not to PostgreSQL.
std::string_view without_zero_fraction(std::string_view number) {
  if (!number.ends_with('0')) return number;
  const size_t last = number.find_last_not_of('0');
  return last != std::string_view::npos && number[last] == '.' ? number.substr(0, last) : number;
}

}  // namespace

Value read_postgres_value(Value raw, ColumnType type, Arena& arena) {
  if (raw.form() != Value::Form::string) return raw;
  std::string_view text = raw.raw();
  if (!type.array) return read_scalar(text, type.base, arena);
  const size_t start = text.find('{');  // past any bounds, as in "[0:1]={5,6}"
  if (start == std::string_view::npos) return raw;
  text.remove_prefix(start);
  return read_element(text, type.base, arena);
}

std::string_view postgres_text(const Cell& cell, ColumnType type, Arena& arena) {
  if (type.array) {
    if (!cell.value.is(Kind::array)) return cell.text;
    Buffer literal;
    append_array(cell.value, type.base, literal, arena);
    return arena.copy(literal.view());
  }
  switch (type.base) {
    case Base::json:
      return cell.json(arena);
    case Base::blob:
      return hex_text(cell.value.form() == Value::Form::bytes ? cell.value.raw() : cell.text, arena);
    case Base::integer:
      return without_zero_fraction(cell.text);
    default:
      return cell.text;
  }
}

void append_array_element(std::string_view text, Buffer& out) {
  char* end = out.reserve((2 * text.size()) + 2);
  *end++ = '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') *end++ = '\\';
    *end++ = c;
  }
  *end++ = '"';
  out.commit(end);
}

}  // namespace weir::connectors
