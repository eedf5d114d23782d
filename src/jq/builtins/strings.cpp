#include <algorithm>
#include <array>
#include <cmath>

#include "jq/access.hpp"
#include "jq/arithmetic.hpp"
#include "jq/builtins/builtin.hpp"
#include "jq/unicode.hpp"
#include "record/edit.hpp"
#include "record/json_string.hpp"

namespace weir::jq {
namespace {

enum class Side : uint8_t { start, end, both };

Value byte_length(Run& run, Value input) {
  if (!input.is(Kind::string)) return run.refuse(input, "only strings have UTF-8 byte length");
  return number_of(run.text(input).size());
}

template <Side side>
Value has_affix(Run& run, Value input, Value affix) {
  if (!input.is(Kind::string) || !affix.is(Kind::string)) {
    return run.fail("{}() requires string inputs", side == Side::start ? "startswith" : "endswith");
  }
  const std::string_view text = run.text(input);
  return Value::boolean(side == Side::start ? text.starts_with(run.text(affix))
                                            : text.ends_with(run.text(affix)));
}

template <Side side>
Value without_affix(Run& run, Value input, Value affix) {
  if (!JQ_TRY(has_affix<side>(run, input, affix)).truthy()) return input;
  const std::string_view text = run.text(input);
  const size_t size = run.text(affix).size();
  return substring(input, text.substr(side == Side::start ? size : 0, text.size() - size));
}

// Unicode's White_Space property.
bool is_space(char32_t c) {
  return (c >= '\t' && c <= '\r') || (c >= 0x2000 && c <= 0x200a) ||
         std::u32string_view(U" \x85\xa0\x1680\x2028\x2029\x202f\x205f\x3000").contains(c);
}

template <Side side>
Value trimmed(Run& run, Value input) {
  if (!input.is(Kind::string)) return run.fail("trim input must be a string");
  std::string_view text = run.text(input);
  for (std::string_view rest = text; side != Side::end && !rest.empty() && is_space(take_code_point(rest));)
    text = rest;
  while (side != Side::start && !text.empty()) {
    size_t start = text.size() - 1;
    while ((text[start] & 0xc0) == 0x80) --start;
    std::string_view last = text.substr(start);
    if (!is_space(take_code_point(last))) break;
    text = text.substr(0, start);
  }
  run.step(input.raw().size() - std::min(input.raw().size(), text.size()));
  return substring(input, text);
}

template <char first>
Value change_case(Run& run, Value input) {
  if (!input.is(Kind::string)) return run.fail("explode input must be a string");
  const std::string_view text = run.text(input);
  char* to = run.arena.allocate<char>(text.size());
  std::ranges::transform(
      text, to, [](char c) { return static_cast<char>(c >= first && c < first + 26 ? c ^ 0x20 : c); });
  return substring(input, {to, text.size()}).unstable();
}

Value explode(Run& run, Value input) {
  if (!input.is(Kind::string)) return run.fail("explode input must be a string");
  std::string_view text = run.text(input);
  ArrayBuilder code_points(run.arena, text.size());
  while (!text.empty()) code_points.add(Value::integer(take_code_point(text)));
  return code_points.finish();
}

Value implode(Run& run, Value input) {
  if (!input.is(Kind::array)) return run.fail("implode input must be an array");
  char* const begin = run.arena.allocate<char>(4 * input.size(run.arena));
  char* end = begin;
  for (const Value element : input.elements(run.arena)) {
    if (!element.is(Kind::number) || std::isnan(element.as_double())) {
      return run.refuse(element, "can't be imploded, unicode codepoint needs to be numeric");
    }
    const int64_t c = truncated(element);
    const bool valid = c >= 0 && c <= 0x10ffff && (c < 0xd800 || c > 0xdfff);
    end = write_utf8(end, valid ? c : 0xfffd);
  }
  return Value::string({begin, end});
}

Value split(Run& run, Value input, Value separator) {
  if (!input.is(Kind::string) || !separator.is(Kind::string))
    return run.fail("split input and separator must be strings");
  return divide(run, input, separator);
}

Value join(Run& run, Value input, Value separator) {
  if (input.kind() < Kind::array) return refuse_iteration(run, input);
  ArrayBuilder parts(run.arena, (2 * input.size(run.arena)) + 1);
  parts.add(Value::plain_string(""));
  const auto append = [&](Value part) {
    if (part.is(Kind::string)) parts.add(part);
    return part.is(Kind::string) || part.is(Kind::null) ||
           !is_raised(add(run, run.concatenate(parts.elements()), part));
  };
  bool later = false;
  const bool ended = each_child(run, input, [&](Value item) {
    if (std::exchange(later, true) && !append(separator)) return false;
    return append(item.is(Kind::boolean) || item.is(Kind::number) ? to_string(run, item) : item);
  });
  return ended ? run.concatenate(parts.elements()) : raised;
}

Value indices(Run& run, Value input, Value part) {
  if (input.is(Kind::array))
    return indices_in_array(run, input, part.is(Kind::array) ? part : Value::array({&part, 1}));
  if (!input.is(Kind::string) || !part.is(Kind::string)) return index(run, input, part);
  std::string_view rest = run.text(input);
  const std::string_view wanted = run.text(part);
  run.scan(rest.size());
  ArrayBuilder found(run.arena);
  for (size_t passed = 0; !wanted.empty();) {
    const size_t at = find_text(rest, wanted);
    if (at == std::string_view::npos) break;
    run.scan(wanted.size());
    passed += count_code_points(rest.substr(0, at + 1));
    found.add(number_of(passed - 1));
    rest.remove_prefix(at + 1);
  }
  return found.finish();
}

constexpr auto builtins = std::to_array<Builtin>({
    {"utf8bytelength", "The number of bytes in a string.", byte_length},
    {"startswith($prefix)", "Whether the string starts so.", has_affix<Side::start>},
    {"endswith($suffix)", "Whether the string ends so.", has_affix<Side::end>},
    {"ltrimstr($prefix)", "The string without the prefix, if it has it.", without_affix<Side::start>},
    {"rtrimstr($suffix)", "The string without the suffix, if it has it.", without_affix<Side::end>},
    {"trimstr($affix)", "The string without the affix at either end.", "ltrimstr($affix) | rtrimstr($affix)"},
    {"trim", "The string without white space at either end.", trimmed<Side::both>},
    {"ltrim", "The string without white space at its start.", trimmed<Side::start>},
    {"rtrim", "The string without white space at its end.", trimmed<Side::end>},
    {"ascii_downcase", "The string with A to Z in lower case.", change_case<'A'>},
    {"ascii_upcase", "The string with a to z in upper case.", change_case<'a'>},
    {"explode", "A string's code points.", explode},
    {"implode", "The string that an array of code points makes.", implode},
    {"split($separator)", "The parts between a literal separator.", split},
    {"join($separator)", "The elements as one string; null is empty.", join},
    {"indices($part)", "Every position of a part in a string or array.", indices},
    {"index($part)", "The first such position, or null.", "indices($part) | .[0]"},
    {"rindex($part)", "The last such position, or null.", "indices($part) | .[-1:][0]"},
});

}  // namespace

Family string_builtins() { return {"Strings", builtins}; }

}  // namespace weir::jq
