#include "flags/coercion.hpp"

#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "record/json_writer.hpp"
#include "record/limits.hpp"

namespace weir::flags {
namespace {

bool is_container(Value value) { return value.kind() >= Kind::array; }

double parse_number(std::string_view text) {
  text = trim(text);
  if (text.empty()) return 0;
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && std::isfinite(number) ? number : NAN;
}

void write_text(Value value, Buffer& out, Arena& scratch, size_t depth) {
  if (depth > max_nesting || out.size() > max_record_bytes) throw LimitExceeded("a value is too large");
  if (!value.is(Kind::array)) return out.append(to_text(value, scratch));
  bool first = true;
  for (const Value element : value.elements(scratch)) {
    if (!std::exchange(first, false)) out.push_back(',');
    write_text(element, out, scratch, depth + 1);
  }
}

}  // namespace

bool is_truthy(Value value, Arena& scratch) {
  if (value.is(Kind::number)) return std::abs(value.as_double()) > 0;
  if (value.is(Kind::string)) return !value.raw().empty();
  if (value.is(Kind::array)) return value.size(scratch) > 0;
  return value.truthy();
}

double to_number(Value value, Arena& scratch) {
  if (value.is(Kind::number)) return value.as_double();
  if (value.kind() <= Kind::boolean) return value.truthy() ? 1 : 0;
  return parse_number(to_text(value, scratch));
}

std::string_view to_text(Value value, Arena& scratch) {
  if (value.is(Kind::string)) return value.text(scratch);
  if (value.kind() <= Kind::null) return {};
  if (value.is(Kind::object)) return "[object Object]";
  Buffer out;
  if (value.is(Kind::array)) {
    write_text(value, out, scratch, 0);
  } else {
    write_json(value.parsed_number(), out, scratch);
  }
  return scratch.copy(out.view());
}

bool strictly_equal(Value left, Value right, Arena& scratch) {
  return left.kind() == right.kind() && !is_container(left) && std::is_eq(loose_order(left, right, scratch));
}

bool loosely_equal(Value left, Value right, Arena& scratch) {
  if (left.is(Kind::null) || right.is(Kind::null) || (is_container(left) && is_container(right)))
    return strictly_equal(left, right, scratch);
  return std::is_eq(loose_order(left, right, scratch));
}

std::partial_ordering loose_order(Value left, Value right, Arena& scratch) {
  if (left.kind() >= Kind::string && right.kind() >= Kind::string)
    return to_text(left, scratch) <=> to_text(right, scratch);
  left = left.parsed_number();
  right = right.parsed_number();
  // Neighbouring 64-bit ids are one and the same double.
  if (left.form() == Value::Form::integer && right.form() == Value::Form::integer)
    return left.as_integer() <=> right.as_integer();
  return to_number(left, scratch) <=> to_number(right, scratch);
}

std::string_view concatenate(std::string_view left, std::string_view right, Arena& scratch) {
  char* const start = scratch.allocate<char>(left.size() + right.size());
  return {start, copy_bytes(copy_bytes(start, left), right)};
}

}  // namespace weir::flags
