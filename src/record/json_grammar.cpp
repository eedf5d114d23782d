#include "record/json_grammar.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <bit>

#include "record/json_string.hpp"
#include "record/limits.hpp"

namespace weir {
namespace {

using Form = Value::Form;

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// A bit for each of the sixteen bytes at `at` that is not a digit.
unsigned non_digits(const char* at) {
  const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
  return _mm_movemask_epi8(
      _mm_or_si128(_mm_cmplt_epi8(block, _mm_set1_epi8('0')), _mm_cmpgt_epi8(block, _mm_set1_epi8('9'))));
}

const char* skip_digits(const char* at) {
  while (*at >= '0' && *at <= '9') ++at;
  return at;
}

// Up to sixteen digits with perhaps a point between them, which is most numbers. A loop over digits would
// mispredict at the end of each.
[[gnu::always_inline]] inline bool is_plain_number(const char* begin, size_t size) {
  if (size > 16) return false;
  const unsigned others = non_digits(begin) & ((1U << size) - 1);
  const auto whole = static_cast<size_t>(std::countr_zero(others | (1U << size)));
  const bool no_leading_zero = *begin != '0' || whole == 1;
  if (others == 0) return no_leading_zero;
  return no_leading_zero && (others & (others - 1)) == 0 && begin[whole] == '.' && whole > 0 &&
         whole + 1 < size;
}

// The end of any number, or null if it is malformed.
[[gnu::noinline]] const char* number_end(const char* begin, const char* next_token) {
  const char* digits = begin + (*begin == '-' ? 1 : 0);
  const char* end = skip_digits(digits);
  if (end == digits || (*digits == '0' && end != digits + 1)) return nullptr;
  if (*end == '.') {
    digits = end + 1;
    end = skip_digits(digits);
  }
  if (end != digits && (*end | 0x20) == 'e') {
    digits = end + (end[1] == '+' || end[1] == '-' ? 2 : 1);
    end = skip_digits(digits);
  }
  return end != digits && (end == next_token || is_space(*end)) ? end : nullptr;
}

}  // namespace

void JsonGrammar::begin(std::string_view text, Arena& arena) {
  text_ = text.data();
  size_ = text.size();
  levels_.resize(max_nesting);
  arena_ = &arena;
  std::fill_n(levels_.begin(), std::exchange(levels_used_, 0), Level{});
  find_backslash(0);
}

void JsonGrammar::find_backslash(size_t from) {
  next_backslash_ = std::string_view(text_, size_).find('\\', from);
}

[[gnu::cold, gnu::noinline]] const uint32_t* JsonGrammar::fail(uint32_t offset, std::string_view problem) {
  problem_ = offset >= size_ ? "it ends too early" : problem;
  problem_offset_ = offset;
  return nullptr;
}

[[gnu::noinline]] bool JsonGrammar::check_escapes(uint32_t end) {
  while (next_backslash_ < end) {
    const size_t length = json_escape_length(text_ + next_backslash_);
    if (length == 0) return false;
    find_backslash(next_backslash_ + length);
  }
  return true;
}

[[gnu::always_inline]] inline const uint32_t* JsonGrammar::string(const uint32_t* token, Value& out,
                                                                  uint32_t& size) {
  const uint32_t begin = token[0] + 1;
  uint32_t end = token[1] - 1;
  while (text_[end] != '"') [[unlikely]]
    --end;  // only spaces lie between a string and the next token
  Form form = Form::plain_string;
  if (next_backslash_ < end) [[unlikely]] {
    if (!check_escapes(end)) return fail(next_backslash_, "a string has an invalid escape");
    form = Form::escaped_string;
  }
  out = Value::at(form, text_ + begin, end - begin).stable();
  size += end - begin + 2;
  return token + 1;
}

[[gnu::always_inline]] inline const uint32_t* JsonGrammar::number(const uint32_t* token, Value& out,
                                                                  uint32_t& size) {
  const char* const begin = text_ + token[0];
  const char* end = text_ + token[1];
  if (!is_plain_number(begin, end - begin)) {
    end = number_end(begin, end);
    if (end == nullptr) [[unlikely]]
      return fail(token[0], "a number is malformed");
  }
  out = Value::at(Form::number_text, begin, end - begin).stable();
  size += end - begin;
  return token + 1;
}

[[gnu::always_inline]] inline const uint32_t* JsonGrammar::literal(const uint32_t* token, Value& out,
                                                                   uint32_t& size) {
  const char* const begin = text_ + token[0];
  const bool is_false = *begin == 'f';
  const uint32_t length = is_false ? 5 : 4;
  const auto word = load_unaligned<uint32_t>(begin + length - 4);
  const bool is_true = *begin == 't' && word == load_unaligned<uint32_t>("true");
  const bool is_null = *begin == 'n' && word == load_unaligned<uint32_t>("null");
  const bool known = is_true || is_null || (is_false && word == load_unaligned<uint32_t>("alse"));
  if (!known || (token[0] + length != token[1] && !is_space(begin[length]))) [[unlikely]] {
    return fail(token[0], "a value is expected");
  }
  out = is_null ? Value::null() : Value::boolean(is_true);
  size += length;
  return token + 1;
}

[[gnu::always_inline]] inline const uint32_t* JsonGrammar::value(const uint32_t* token, Value& out,
                                                                 unsigned depth, uint32_t& size) {
  const char first = text_[*token];
  if (first == '"') return string(token, out, size);
  if ((first >= '0' && first <= '9') || first == '-') return number(token, out, size);
  if (first != '{' && first != '[') return literal(token, out, size);
  token = first == '{' ? container<true>(token, out, depth) : container<false>(token, out, depth);
  if (token != nullptr) [[likely]] {
    const Value source = out.pointer<Value>()[-1];
    size += (source.meta_ & Value::compact_flag) != 0 ? source.count() : 0;
  }
  return token;
}

// Starts a new run for `depth`, and moves the `count` slots of the container that is open there into it.
[[gnu::noinline]] Value* JsonGrammar::move_to_new_run(unsigned depth, const Value* open, size_t count) {
  const size_t usual = std::clamp<size_t>(size_ / 16, 8, 500);
  const size_t capacity = std::max(usual, 2 * count + 4);
  auto* run = arena_->allocate<Value>(capacity);
  std::copy_n(open, count, run);
  levels_[depth] = {run, run + capacity};
  levels_used_ = std::max(levels_used_, depth + 1);
  return run;
}

template <bool is_object>
const uint32_t* JsonGrammar::container(const uint32_t* token, Value& out, unsigned depth) {
  constexpr char closer = is_object ? '}' : ']';
  constexpr ptrdiff_t width = is_object ? 2 : 1;
  const uint32_t begin = *token++;
  if (depth == max_nesting) [[unlikely]]
    return fail(begin, "it nests deeper than the limit of 1000");
  static_assert(max_nesting == 1000);

  Level& level = levels_[depth];
  Value* source = level.next != level.end ? level.next : move_to_new_run(depth, nullptr, 0);
  Value* slot = source + 1;
  uint32_t size = 2;
  for (bool more = text_[*token] != closer; more;) {
    if (level.end - slot < width) [[unlikely]] {
      const ptrdiff_t count = slot - source;
      source = move_to_new_run(depth, source, count);
      slot = source + count;
    }
    if constexpr (is_object) {
      if (text_[*token] != '"') [[unlikely]]
        return fail(*token, "a key in double quotes is expected");
      token = string(token, *slot, size);
      if (token == nullptr) [[unlikely]]
        return nullptr;
      if (slot->form() == Form::escaped_string) [[unlikely]]
        *slot = Value::string(slot->text(*arena_)).stable();
      if (text_[*token] != ':') [[unlikely]]
        return fail(*token, "a colon is expected");
      ++token;
      ++slot;
      ++size;
    }
    token = value(token, *slot++, depth + 1, size);
    if (token == nullptr) [[unlikely]]
      return nullptr;
    more = text_[*token] == ',';
    if (more) {
      ++token;
      ++size;
    } else if (text_[*token] != closer) [[unlikely]] {
      return fail(*token, is_object ? "a comma or } is expected" : "a comma or ] is expected");
    }
  }
  const uint32_t span = *token + 1 - begin;
  *source = Value::at(Form::string, text_ + begin, span).with(span == size ? Value::compact_flag : 0);
  level.next = slot;
  out = Value::at(is_object ? Form::parsed_object : Form::parsed_array, source + 1,
                  (slot - source - 1) / width);
  return token + 1;
}

const uint32_t* JsonGrammar::parse(const uint32_t* token, Value& out) {
  if (next_backslash_ < *token) [[unlikely]]
    find_backslash(*token);  // it was in a record that was skipped
  uint32_t size = 0;
  return value(token, out, 0, size);
}

}  // namespace weir
