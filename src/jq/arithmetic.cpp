#include "jq/arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "jq/access.hpp"
#include "jq/compare.hpp"
#include "jq/unicode.hpp"
#include "record/edit.hpp"
#include "record/json_characters.hpp"

namespace weir::jq {
namespace {

bool both(Kind kind, Value left, Value right) { return left.is(kind) && right.is(kind); }

// `exact` gives false where the result is not a 64-bit integer.
Value calculate(Value left, Value right, auto exact, auto rounded) {
  left = left.parsed_number();
  right = right.parsed_number();
  int64_t result = 0;
  if (left.form() == Form::integer && right.form() == Form::integer &&
      exact(left.as_integer(), right.as_integer(), result)) {
    return Value::integer(result);
  }
  return Value::real(rounded(left.as_double(), right.as_double()));
}

Value merge(Run& run, Value left, Value right, bool deep) {
  constexpr size_t most_copied = 32;
  run.descend();
  const std::span<const Member> added = right.members(run.arena);
  run.step(added.size());
  const auto merged = [&](const Member& member) {
    if (!deep || !member.value.is(Kind::object)) return member.value;
    const Value old = run.member(left, member.name());
    return old.is(Kind::object) ? merge(run, old, member.value, true) : member.value;
  };
  const size_t size = left.size(run.arena);
  if (size == 0) return right;
  if (size + added.size() > most_copied || edits_in_place(run, left)) {
    for (const Member& member : added) left = with_field(run, left, member.key, merged(member));
    return left;
  }
  auto* members = run.arena.allocate<Member>(size + added.size());
  Member* const old_end = std::ranges::copy(left.members(run.arena), members).out;
  Member* end = old_end;
  for (const Member& member : added) {
    Member* old =
        std::find_if(members, old_end, [&](const Member& m) { return same_bytes(m.name(), member.name()); });
    *(old == old_end ? end++ : old) = {member.key, merged(member)};
  }
  return Value::object({members, end});
}

Value without_elements(Run& run, Value array, std::span<const Value> removed) {
  constexpr size_t most_searched = 8;
  const auto less = [&](Value a, Value b) { return compare(run, a, b) < 0; };
  const bool sorted = removed.size() > most_searched;
  if (sorted) removed = sort_by_keys(run, removed, removed).values;
  ArrayBuilder kept(run.arena, array.size(run.arena));
  for (const Value element : array.elements(run.arena)) {
    auto candidates = removed;
    if (sorted) {
      const size_t at = std::ranges::lower_bound(removed, element, less) - removed.begin();
      candidates = removed.subspan(at, at < removed.size() ? 1 : 0);
    }
    if (std::ranges::none_of(candidates, [&](Value other) { return equal(run, element, other); }))
      kept.add(element);
  }
  return kept.finish();
}

Value repeat(Run& run, Value string, Value count) {
  if (!(count.as_double() >= 0)) return Value::null();
  const std::string_view text = run.text(string);
  const size_t times = text.empty() ? 0 : truncated(count);
  if (times > 0 && times >= INT32_MAX / text.size()) return run.fail("Repeat string result too long");
  const size_t size = times * text.size();
  char* to = run.arena.allocate<char>(size);
  if (size > 0) copy_bytes(to, text);
  for (size_t done = text.size(); done < size; done *= 2)
    copy_bytes(to + done, {to, std::min(done, size - done)});
  return Value::string({to, size});
}

Value split(Run& run, Value string, std::string_view separator) {
  std::string_view rest = run.text(string);
  run.scan(rest.size());
  ArrayBuilder parts(run.arena);
  while (!rest.empty()) {
    const size_t end = separator.empty() ? code_point_offset(rest, 1) : find_text(rest, separator);
    parts.add(substring(string, rest.substr(0, end)));
    if (end == std::string_view::npos) break;
    rest.remove_prefix(end + separator.size());
    if (rest.empty() && !separator.empty()) parts.add(substring(string, rest));
  }
  return parts.finish();
}

std::string_view take_digits(std::string_view& text) {
  const auto* end = std::ranges::find_if_not(text, is_digit);
  const std::string_view digits(text.begin(), end);
  text.remove_prefix(digits.size());
  return digits;
}

bool take_one_of(std::string_view& text, std::string_view choices) {
  const bool found =
      !text.empty() && std::ranges::any_of(choices, [&](char choice) { return choice == text[0]; });
  if (found) text.remove_prefix(1);
  return found;
}

}  // namespace

Value add(Run& run, Value left, Value right) {
  if (both(Kind::number, left, right)) {
    const auto exact = [](int64_t a, int64_t b, int64_t& sum) { return !__builtin_add_overflow(a, b, &sum); };
    return calculate(left, right, exact, std::plus());
  }
  if (both(Kind::string, left, right)) return run.concatenate(left, right);
  if (left.is(Kind::null)) return right;
  if (right.is(Kind::null)) return left;
  if (both(Kind::array, left, right))
    return with_elements_appended(left, right.elements(run.arena), run.arena);
  if (both(Kind::object, left, right)) return merge(run, left, right, false);
  return run.refuse(left, right, "cannot be added");
}

Value subtract(Run& run, Value left, Value right) {
  if (both(Kind::number, left, right)) {
    const auto exact = [](int64_t a, int64_t b, int64_t& rest) {
      return !__builtin_sub_overflow(a, b, &rest);
    };
    return calculate(left, right, exact, std::minus());
  }
  if (both(Kind::array, left, right)) return without_elements(run, left, right.elements(run.arena));
  return run.refuse(left, right, "cannot be subtracted");
}

Value multiply(Run& run, Value left, Value right) {
  if (both(Kind::number, left, right)) {
    const auto exact = [](int64_t a, int64_t b, int64_t& product) {
      return !__builtin_mul_overflow(a, b, &product) && (product != 0 || (a | b) >= 0);  // -0 is a double
    };
    return calculate(left, right, exact, std::multiplies());
  }
  if (left.is(Kind::string) && right.is(Kind::number)) return repeat(run, left, right);
  if (left.is(Kind::number) && right.is(Kind::string)) return repeat(run, right, left);
  if (both(Kind::object, left, right)) return merge(run, left, right, true);
  return run.refuse(left, right, "cannot be multiplied");
}

Value divide(Run& run, Value left, Value right) {
  if (both(Kind::string, left, right)) return split(run, left, run.text(right));
  if (!both(Kind::number, left, right)) return run.refuse(left, right, "cannot be divided");
  const Value divisor = right.parsed_number();
  if (divisor.as_double() == 0)
    return run.refuse(left, right, "cannot be divided because the divisor is zero");
  const auto exact = [](int64_t a, int64_t b, int64_t& quotient) {
    if (b < 0 && (a == 0 || (a == INT64_MIN && b == -1))) return false;
    quotient = a / b;
    return a % b == 0;
  };
  return calculate(left, divisor, exact, std::divides());
}

Value modulo(Run& run, Value left, Value right) {
  if (!both(Kind::number, left, right)) return run.refuse(left, right, "cannot be divided (remainder)");
  const Value a = left.parsed_number();
  const Value b = right.parsed_number();
  if (std::isnan(a.as_double()) || std::isnan(b.as_double())) return Value::real(NAN);
  const int64_t divisor = truncated(b);
  if (divisor == 0)
    return run.refuse(left, right, "cannot be divided (remainder) because the divisor is zero");
  return Value::integer(divisor == -1 ? 0 : truncated(a) % divisor);
}

Value negate(Run& run, Value value) {
  if (!value.is(Kind::number)) return run.refuse(value, "cannot be negated");
  const Value number = value.parsed_number();
  if (number.form() == Form::integer && number.as_integer() != INT64_MIN)
    return Value::integer(-number.as_integer());
  if (value.form() != Form::number_text) return Value::real(-number.as_double());
  if (value.raw().starts_with('-')) return Value::number_text(value.raw().substr(1));
  return Value::number_text(run.concatenate(Value::string("-"), Value::string(value.raw())).raw());
}

int64_t truncated(Value number) {
  number = number.parsed_number();
  if (number.form() == Form::integer) return number.as_integer();
  const double real = number.as_double();
  if (std::isnan(real)) return 0;
  if (std::fabs(real) >= 0x1p63) return real < 0 ? INT64_MIN : INT64_MAX;
  return static_cast<int64_t>(real);
}

Value tidy_number(double number) {
  const bool whole =
      std::fabs(number) <= 0x1p53 && number == static_cast<double>(static_cast<int64_t>(number));
  if (!whole || (number == 0 && std::signbit(number))) return Value::real(number);
  return Value::integer(static_cast<int64_t>(number));
}

Value number_from_text(std::string_view text, Arena& arena) {
  const std::string_view sign = text.starts_with('-') ? "-" : "";
  take_one_of(text, "+-");
  std::string_view whole = take_digits(text);
  const std::string_view fraction = take_one_of(text, ".") ? take_digits(text) : "";
  const std::string_view exponent = text;
  if (take_one_of(text, "eE")) {
    take_one_of(text, "+-");
    if (take_digits(text).empty()) return {};
  }
  if (!text.empty() || (whole.empty() && fraction.empty())) return {};
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
  char* const begin = arena.allocate<char>(whole.size() + fraction.size() + exponent.size() + 3);
  char* end = copy_bytes(copy_bytes(begin, sign), whole.empty() ? "0" : whole);
  if (!fraction.empty()) end = copy_bytes(copy_bytes(end, "."), fraction);
  const Value number = Value::number_text({begin, copy_bytes(end, exponent)});
  const Value parsed = number.parsed_number();
  return parsed.form() == Form::integer ? parsed : number;
}

}  // namespace weir::jq
