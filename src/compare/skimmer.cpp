#include "compare/skimmer.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <bit>

#include "record/json_characters.hpp"

namespace weir::compare {
namespace {

__m128i load(const char* bytes) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes)); }

size_t common_prefix(std::string_view one, std::string_view other) {
  const size_t most = std::min(one.size(), other.size());
  size_t at = 0;
  for (; at + sizeof(__m128i) <= most; at += sizeof(__m128i)) {
    const auto equal =
        static_cast<uint16_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(load(&one[at]), load(&other[at]))));
    if (equal != UINT16_MAX) return at + std::countr_one(equal);
  }
  while (at < most && one[at] == other[at]) ++at;
  return at;
}

// The bytes before the first quote or backslash, of which there is one.
[[gnu::always_inline]] inline size_t plain_prefix(std::string_view text) {
  size_t at = 0;
  for (; at + sizeof(__m128i) <= text.size(); at += sizeof(__m128i)) {
    const __m128i bytes = load(&text[at]);
    const __m128i marks =
        _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
    if (const unsigned found = _mm_movemask_epi8(marks)) return at + std::countr_zero(found);
  }
  while (text[at] != '"' && text[at] != '\\') ++at;
  return at;
}

bool ends_a_value(char letter) { return letter == ',' || letter == '}' || letter == ']'; }

// `text` starts with a string, number or literal.
[[gnu::always_inline]] inline std::string_view first_scalar(std::string_view text) {
  size_t end = 1;
  if (text[0] != '"') {
    while (end < text.size() && !ends_a_value(text[end])) ++end;
    return text.substr(0, end);
  }
  for (end += plain_prefix(text.substr(end)); text[end] != '"'; end += plain_prefix(text.substr(end)))
    end += 2;
  return text.substr(0, end + 1);
}

// Absent unless it is a number, since no rule looks at anything else.
Value number_in(std::string_view scalar) {
  return scalar[0] == '-' || is_digit(scalar[0]) ? Value::number_text(scalar) : Value();
}

// Whether two spellings can stand for one value, as 1 and 1.0 do.
bool may_be_equal(std::string_view one, std::string_view other) {
  if (!number_in(one).present() || !number_in(other).present())
    return one.contains('\\') || other.contains('\\');
  if (std::ranges::all_of(one, is_digit) && std::ranges::all_of(other, is_digit)) return false;
  return number_in(one).as_double() == number_in(other).as_double();
}

}  // namespace

// A rule that pairs elements by a key may pair them otherwise than by their places.
Skimmer::Skimmer(std::span<const Rule> rules)
    : rules_(rules),
      applies_(!rules.empty() &&
               std::ranges::none_of(rules, [](const Rule& rule) { return bool(rule.key); })),
      suppressed_(rules.size()) {}

bool Skimmer::agree(std::string_view expected, std::string_view actual) {
  if (!applies_ || expected.empty() || actual.empty()) return expected == actual;
  path_.steps.clear();
  used_.clear();
  for (size_t same = 0;
       (same = common_prefix(expected, actual)) < std::max(expected.size(), actual.size());) {
    const char* const start = expected.data();
    if (!reach_scalar(expected, start + same)) return false;
    actual.remove_prefix(expected.data() - start);
    if (actual[0] == '{' || actual[0] == '[' || ends_a_value(actual[0])) return false;
    const std::string_view before = first_scalar(expected);
    const std::string_view after = first_scalar(actual);
    if (before == after || may_be_equal(before, after)) return false;
    const Rule* rule = excusing_rule(rules_, path_, number_in(before), number_in(after));
    if (rule == nullptr) return false;
    used_.push_back(rule - rules_.data());
    expected.remove_prefix(before.size());
    actual.remove_prefix(after.size());
  }
  for (const size_t rule : used_) ++suppressed_[rule];
  return true;
}

// Follows the path up to the scalar that `mismatch` is in or just after. False if it is anywhere else.
bool Skimmer::reach_scalar(std::string_view& text, const char* mismatch) {
  auto& steps = path_.steps;
  for (bool at_name = false; !text.empty() && text.data() <= mismatch;) {
    const char letter = text[0];
    size_t size = 1;
    if (letter == '{' || letter == '[') {
      at_name = letter == '{';
      steps.emplace_back().index = at_name ? Path::Step::member : 0;
    } else if (letter == ',') {
      at_name = steps.back().index == Path::Step::member;
      if (!at_name) ++steps.back().index;
    } else if (ends_a_value(letter)) {
      steps.pop_back();
    } else if (size = first_scalar(text).size(); at_name) {
      steps.back().name = text.substr(1, size - 2);
      if (std::ranges::contains(steps.back().name, '\\')) return false;
      at_name = false;
      ++size;
    } else if (text.data() + size >= mismatch) {
      return true;
    }
    text.remove_prefix(size);
  }
  return false;
}

}  // namespace weir::compare
