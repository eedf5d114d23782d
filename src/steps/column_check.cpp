#include "steps/column_check.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "base/time_text.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::steps {
namespace {

using Name = formats::ColumnType::Name;

template <class Integer>
bool is_integer(Value value) {
  if (!value.is(Kind::number)) return false;
  const Value number = value.parsed_number();
  if (number.form() == Value::Form::integer) return std::in_range<Integer>(number.as_integer());
  // 5.0 is an integer too, while a double is sure to be exact.
  const double real = number.as_double();
  return std::abs(real) < 1e15 && real == std::trunc(real) &&
         std::in_range<Integer>(static_cast<int64_t>(real));
}

bool is_decimal(Value value, formats::ColumnType type) {
  if (!value.is(Kind::number)) return false;
  const std::string text =
      value.form() == Value::Form::number_text ? std::string(value.raw()) : to_json(value);
  const size_t end = std::min(text.find_first_of("eE"), text.size());
  const size_t first = text.find_first_of("123456789");
  if (first >= end) return text != "null";
  const auto point = static_cast<int64_t>(std::min(text.find('.'), end));
  const int64_t exponent =
      end == text.size() ? 0 : std::clamp(std::strtol(&text[end + 1], nullptr, 10), -999L, 999L);
  const auto power_at = [&](size_t place) {
    const auto at = static_cast<int64_t>(place);
    return exponent + point - at - (at < point ? 1 : 0);
  };
  return power_at(first) < type.precision - type.scale &&
         power_at(text.find_last_of("123456789", end - 1)) >= -type.scale;
}

bool fits(Value value, formats::ColumnType type, Arena& scratch) {
  constexpr size_t date_length = 10;
  const bool is_text = value.is(Kind::string) && value.form() != Value::Form::bytes;
  switch (type.name) {
    case Name::string:
      return is_text;
    case Name::binary:
      return value.is(Kind::string);
    case Name::int32:
      return is_integer<int32_t>(value);
    case Name::int64:
      return is_integer<int64_t>(value);
    case Name::real:
      return value.is(Kind::number);
    case Name::decimal:
      return is_decimal(value, type);
    case Name::boolean:
      return value.is(Kind::boolean);
    case Name::timestamp:
      return is_text && parse_time(value.text(scratch));
    case Name::date:
      return is_text && value.text(scratch).size() == date_length && parse_time(value.text(scratch));
    case Name::json:
      return true;
  }
  return false;
}

template <class Number>
std::optional<Number> parse_all(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

Value spelled_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto whole = parse_all<int64_t>(text)) return Value::integer(*whole);
  const auto real = parse_all<double>(text);
  return real && std::isfinite(*real) ? Value::real(*real) : Value();
}

Value spelled(std::string_view text, Name type, Arena& arena) {
  if (type == Name::timestamp || type == Name::date) return Value::string(text);
  if (type == Name::json || type == Name::decimal) return parse_json(text, arena).value_or(Value());
  if (type != Name::boolean) return spelled_number(text);
  const bool yes = equals_ignoring_case(text, "true");
  return yes || equals_ignoring_case(text, "false") ? Value::boolean(yes) : Value();
}

}  // namespace

Value as_column(Value value, formats::ColumnType type, Arena& scratch) {
  return fits(value, type, scratch) ? value : Value();
}

Value cell_as_column(Value cell, formats::ColumnType type, Arena& arena) {
  if (!cell.is(Kind::string)) return as_column(cell, type, arena);
  if (cell.raw().empty()) return Value::null();
  if (type.name == Name::string || type.name == Name::binary) return as_column(cell, type, arena);
  const std::string_view text = trim(cell.text(arena));
  if (text.empty()) return Value::null();
  const Value value = spelled(text, type.name, arena);
  return value.present() ? as_column(value, type, arena) : value;
}

}  // namespace weir::steps
