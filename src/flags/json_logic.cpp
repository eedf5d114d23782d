#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>
#include <ranges>

#include "base/clock.hpp"
#include "flags/coercion.hpp"
#include "flags/rule.hpp"
#include "record/edit.hpp"

namespace weir::flags {
namespace {

Value child(Value parent, std::string_view name, Arena& scratch) {
  if (parent.is(Kind::object)) return parent.get(name, scratch);
  if (!parent.is(Kind::array)) return {};
  size_t index = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), index);
  if (error != std::errc() || end != name.end() || index >= parent.size(scratch)) return {};
  return parent.element(index, scratch);
}

// Absent if there is nothing at the path.
Value read_path(Value path, const Subject& subject) {
  const std::string_view text = to_text(path, subject.scratch);
  if (!subject.is_element) {
    if (text == "targetingKey" && subject.key) return Value::string(*subject.key);
    if (text == "$flagd.flagKey") return Value::string(subject.flag);
    if (text == "$flagd.timestamp") return Value::integer(Clock::system().epoch_ms() / 1000);
  }
  Value found = subject.data;
  for (const auto name : std::views::split(text, '.'))
    found = child(found, std::string_view(name), subject.scratch);
  return found;
}

Value variable(const Rule& rule, const Subject& subject) {
  const Value found = read_path(rule.operand(0, subject), subject);
  return found.present() ? found : rule.operand(1, subject);
}

std::span<const Value> elements_of(Value list, const Subject& subject) {
  return list.is(Kind::array) ? list.elements(subject.scratch) : std::span<const Value>();
}

Value merge(const Rule& rule, const Subject& subject) {
  ArrayBuilder merged(subject.scratch);
  for (const Rule& operand : rule.operands) {
    const Value value = operand(subject);
    if (!value.is(Kind::array)) merged.add(value);
    for (const Value element : elements_of(value, subject)) merged.add(element);
  }
  return merged.finish();
}

Value missing_among(Value paths, const Subject& subject) {
  ArrayBuilder absent(subject.scratch);
  for (const Value path : elements_of(paths, subject)) {
    const Value found = read_path(path, subject);
    if (found.kind() <= Kind::null || (found.is(Kind::string) && found.raw().empty())) absent.add(path);
  }
  return absent.finish();
}

Value missing(const Rule& rule, const Subject& subject) {
  return missing_among(merge(rule, subject), subject);
}

Value missing_some(const Rule& rule, const Subject& subject) {
  const Value paths = rule.operand(1, subject);
  const Value absent = missing_among(paths, subject);
  const auto present = static_cast<double>(elements_of(paths, subject).size() - absent.size(subject.scratch));
  return present >= to_number(rule.operand(0, subject), subject.scratch) ? Value::array({}) : absent;
}

Value choose(const Rule& rule, const Subject& subject) {
  size_t i = 0;
  for (; i + 1 < rule.operands.size(); i += 2) {
    if (is_truthy(rule.operands[i](subject), subject.scratch)) return rule.operands[i + 1](subject);
  }
  return rule.operand(i, subject);
}

template <bool Wanted>
Value first_that_is(const Rule& rule, const Subject& subject) {
  Value value = Value::null();
  for (const Rule& operand : rule.operands) {
    value = operand(subject);
    if (is_truthy(value, subject.scratch) == Wanted) break;
  }
  return value;
}

template <bool Wanted>
Value truth(const Rule& rule, const Subject& subject) {
  return Value::boolean(is_truthy(rule.operand(0, subject), subject.scratch) == Wanted);
}

template <auto Equal, bool Wanted>
Value equality(const Rule& rule, const Subject& subject) {
  return Value::boolean(Equal(rule.operand(0, subject), rule.operand(1, subject), subject.scratch) == Wanted);
}

// With three operands it asks whether the second lies between the others.
template <bool (*Holds)(std::partial_ordering)>
Value ordered(const Rule& rule, const Subject& subject) {
  Value left = rule.operand(0, subject);
  for (const Rule& operand : rule.operands | std::views::drop(1)) {
    const Value right = operand(subject);
    if (!Holds(loose_order(std::exchange(left, right), right, subject.scratch))) return Value::boolean(false);
  }
  return Value::boolean(rule.operands.size() > 1);
}

template <auto Combine>
Value fold(const Rule& rule, const Subject& subject) {
  double result = to_number(rule.operand(0, subject), subject.scratch);
  for (const Rule& operand : rule.operands | std::views::drop(1)) {
    const double number = to_number(operand(subject), subject.scratch);
    result = std::isnan(number) ? number : Combine(result, number);
  }
  return Value::real(result);
}

Value subtract(const Rule& rule, const Subject& subject) {
  const Value result = fold<std::minus<>{}>(rule, subject);
  return rule.operands.size() == 1 ? Value::real(-result.as_double()) : result;
}

double modulo(double left, double right) { return std::fmod(left, right); }
double least(double left, double right) { return std::min(left, right); }
double greatest(double left, double right) { return std::max(left, right); }

Value contains(const Rule& rule, const Subject& subject) {
  Arena& scratch = subject.scratch;
  const Value part = rule.operand(0, subject);
  const Value whole = rule.operand(1, subject);
  if (whole.is(Kind::string))
    return Value::boolean(!part.is(Kind::null) && whole.text(scratch).contains(to_text(part, scratch)));
  if (whole.is(Kind::array) && part.is(Kind::string) && rule.operands[1].constant.present())
    return Value::boolean(rule.operands[1].strings.contains(part.text(scratch)));
  return Value::boolean(std::ranges::any_of(
      elements_of(whole, subject), [&](Value element) { return strictly_equal(part, element, scratch); }));
}

Value joined(const Rule& rule, const Subject& subject) {
  std::string_view text;
  for (const Rule& operand : rule.operands)
    text = concatenate(text, to_text(operand(subject), subject.scratch), subject.scratch);
  return Value::string(text);
}

// The offset in bytes after `count` characters, or if that is negative, before the last so many.
size_t offset_of(std::string_view text, double count) {
  const auto starts_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0) != 0x80; };
  count = std::trunc(count);
  if (count < 0) count += static_cast<double>(std::ranges::count_if(text, starts_character));
  size_t offset = 0;
  for (; offset < text.size(); ++offset) {
    if (starts_character(text[offset]) && !(count-- > 0)) break;
  }
  return offset;
}

Value substring(const Rule& rule, const Subject& subject) {
  Arena& scratch = subject.scratch;
  std::string_view text = to_text(rule.operand(0, subject), scratch);
  text.remove_prefix(offset_of(text, to_number(rule.operand(1, subject), scratch)));
  if (rule.operands.size() > 2)
    text = text.substr(0, offset_of(text, to_number(rule.operand(2, subject), scratch)));
  return Value::string(text);
}

// The second operand, with `element` as its data.
Value apply_to(Value element, const Rule& rule, Subject subject) {
  subject.data = element;
  subject.is_element = true;
  return rule.operand(1, subject);
}

Value map(const Rule& rule, const Subject& subject) {
  ArrayBuilder results(subject.scratch);
  for (const Value element : elements_of(rule.operand(0, subject), subject))
    results.add(apply_to(element, rule, subject));
  return results.finish();
}

Value filter(const Rule& rule, const Subject& subject) {
  ArrayBuilder kept(subject.scratch);
  for (const Value element : elements_of(rule.operand(0, subject), subject)) {
    if (is_truthy(apply_to(element, rule, subject), subject.scratch)) kept.add(element);
  }
  return kept.finish();
}

Value reduce(const Rule& rule, const Subject& subject) {
  Value result = rule.operand(2, subject);
  for (const Value element : elements_of(rule.operand(0, subject), subject)) {
    ObjectBuilder data(subject.scratch, 2);
    data.set("current", element);
    data.set("accumulator", result);
    result = apply_to(data.finish(), rule, subject);
  }
  return result;
}

Value all(const Rule& rule, const Subject& subject) {
  const auto elements = elements_of(rule.operand(0, subject), subject);
  return Value::boolean(!elements.empty() && std::ranges::all_of(elements, [&](Value element) {
    return is_truthy(apply_to(element, rule, subject), subject.scratch);
  }));
}

template <bool Wanted>
Value any(const Rule& rule, const Subject& subject) {
  return Value::boolean(is_truthy(filter(rule, subject), subject.scratch) == Wanted);
}

constexpr auto operators = std::to_array<Operator>({
    {"var", variable},
    {"missing", missing},
    {"missing_some", missing_some},
    {"if", choose},
    {"?:", choose},
    {"or", first_that_is<true>},
    {"and", first_that_is<false>},
    {"!!", truth<true>},
    {"!", truth<false>},
    {"==", equality<loosely_equal, true>},
    {"!=", equality<loosely_equal, false>},
    {"===", equality<strictly_equal, true>},
    {"!==", equality<strictly_equal, false>},
    {"<", ordered<std::is_lt>},
    {"<=", ordered<std::is_lteq>},
    {">", ordered<std::is_gt>},
    {">=", ordered<std::is_gteq>},
    {"+", fold<std::plus<>{}>},
    {"-", subtract},
    {"*", fold<std::multiplies<>{}>},
    {"/", fold<std::divides<>{}>},
    {"%", fold<modulo>},
    {"min", fold<least>},
    {"max", fold<greatest>},
    {"in", contains},
    {"cat", joined},
    {"substr", substring},
    {"merge", merge},
    {"map", map},
    {"filter", filter},
    {"reduce", reduce},
    {"all", all},
    {"some", any<true>},
    {"none", any<false>},
});

}  // namespace

std::span<const Operator> json_logic_operators() { return operators; }

}  // namespace weir::flags
