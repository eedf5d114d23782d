#include "record/json_grammar.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <bit>

#include "record/json_characters.hpp"
#include "record/json_escapes.hpp"
#include "record/json_string.hpp"
#include "record/limits.hpp"

namespace weir {
namespace {

using Form = Value::Form;

// A bit for each of the sixteen bytes at `at` that is not a digit.
unsigned non_digits(const char* at) {
  const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
  return _mm_movemask_epi8(
      _mm_or_si128(_mm_cmplt_epi8(block, _mm_set1_epi8('0')), _mm_cmpgt_epi8(block, _mm_set1_epi8('9'))));
}

const char* skip_digits(const char* at) {
  while (is_digit(*at)) ++at;
  return at;
}

// Up to sixteen digits with perhaps a point between them, which is most numbers. A loop over digits would
// mispredict at the end of each. The first byte is a digit.
[[gnu::always_inline]] inline bool is_plain_number(const char* begin, size_t size) {
  const unsigned others = non_digits(begin) | (1U << 16);
  const auto whole = static_cast<size_t>(std::countr_zero(others));
  if (*begin == '0' && whole != 1) [[unlikely]]
    return false;
  if (whole == size) return true;
  const auto end = static_cast<size_t>(std::countr_zero(others & (others - 1)));
  return end == size && end <= 16 && begin[whole] == '.' && whole + 1 < size;
}

// The end of any number, or null if it is malformed.
[[gnu::noinline]] const char* number_end(const char* begin) {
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
  return end != digits ? end : nullptr;
}

// The end of `true`, `false` or `null`, or null if it is none of them.
[[gnu::always_inline]] inline const char* literal_end(const char* begin) {
  const bool is_false = *begin == 'f';
  const auto word = load_unaligned<uint32_t>(begin + (is_false ? 1 : 0));
  const bool known =
      is_false ? word == load_unaligned<uint32_t>("alse")
               : word == load_unaligned<uint32_t>("true") || word == load_unaligned<uint32_t>("null");
  return known ? begin + (is_false ? 5 : 4) : nullptr;
}

}  // namespace

void JsonGrammar::begin(std::string_view text, Arena& arena) {
  text_ = text.data();
  size_ = text.size();
  levels_.resize(max_nesting + 2);  // one for the root, and one that is never given a run
  arena_ = &arena;
  std::fill_n(levels_.begin(), std::exchange(levels_used_, 0), Level{});
  find_backslash(0);
}

void JsonGrammar::find_backslash(size_t from) {
  next_backslash_ = std::string_view(text_, size_).find('\\', from);
}

[[gnu::cold, gnu::noinline]] bool JsonGrammar::fail(size_t offset, std::string_view problem) {
  problem_ = offset >= size_ ? "it ends too early" : problem;
  problem_offset_ = offset;
  return false;
}

[[gnu::noinline]] bool JsonGrammar::check_escapes(size_t end) {
  next_backslash_ += valid_json_escapes({text_ + next_backslash_, text_ + end});
  if (next_backslash_ != end) return fail(next_backslash_, "a string has an invalid escape");
  find_backslash(end);
  return true;
}

// Starts a new run for `level`, and moves the open container there, whose next slot is returned.
[[gnu::noinline]] Value* JsonGrammar::move_to_new_run(Level& level, const Value* slot) {
  const size_t count = slot - level.source;
  const size_t usual = std::clamp<size_t>(size_ / 16, 8, 500);
  const size_t capacity = std::max(usual, 2 * count + 4);
  auto* run = arena_->allocate<Value>(capacity);
  std::copy_n(level.source, count, run);
  level.next = level.source = run;
  level.end = run + capacity - 2;  // so that one check is enough for a key and its value
  levels_used_ = std::max<size_t>(levels_used_, &level - levels_.data() + 1);
  return run + count;
}

// The parse of one value. It is all inlined into one loop, so that its members stay in registers.
class JsonGrammar::Pass {
 public:
  Pass(JsonGrammar& grammar, const uint32_t* token)
      : grammar_(grammar), text_(grammar.text_), token_(token), level_(grammar.levels_.data()) {}

  [[gnu::always_inline]] const uint32_t* run(Value& out) {
    slot_ = &out;
    size_t at = *token_;
    Next next = Next::value;
    while (next != Next::failure) {
      if (next == Next::value) {
        next = value(at);
      } else if (next == Next::child) {
        next = closer_ == '}' ? members(at) : element(at);
      } else if (closer_ == 0) {
        return token_;
      } else {
        next = punctuation(at);
      }
    }
    return nullptr;
  }

 private:
  // What the grammar asks for next. For a child, `at` is the bracket or comma before it.
  enum class Next : uint8_t { value, child, punctuation, failure };

  [[gnu::always_inline]] Next fail(size_t at, std::string_view problem) {
    grammar_.fail(at, problem);
    return Next::failure;
  }

  // Moves `at` from one byte of punctuation to the next token.
  [[gnu::always_inline]] void pass_punctuation(size_t& at) {
    const size_t next = *token_;
    last_space_ = next != at + 1 ? next : last_space_;
    at = next;
  }

  [[gnu::always_inline]] Next value(size_t at) {
    const char first = text_[at];
    if ((first | 0x20) == '{') return open(at, first);
    const bool valid = first == '"' ? string(at) : is_digit(first) ? number(at) : rare_scalar(at);
    return valid ? Next::punctuation : Next::failure;
  }

  [[gnu::always_inline]] Next punctuation(size_t& at) {
    at = *token_++;
    return text_[at] == ',' ? Next::child : close(at);
  }

  [[gnu::always_inline]] Next element(size_t& at) {
    pass_punctuation(at);
    if (slot_ >= level_->end) [[unlikely]]
      slot_ = grammar_.move_to_new_run(*level_, slot_);
    return Next::value;
  }

  [[gnu::always_inline]] Next any_member(size_t& at) {
    element(at);
    if (text_[at] != '"') [[unlikely]]
      return fail(at, "a key in double quotes is expected");
    if (!string<true>(at)) return Next::failure;
    at = *token_++;
    if (text_[at] != ':') [[unlikely]]
      return fail(at, "a colon is expected");
    pass_punctuation(at);
    return Next::value;
  }

  // Most members have no spaces or escapes, and hold a string or a plain number. Those take half the
  // instructions here that they would in `any_member` and `value`.
  [[gnu::always_inline]] Next members(size_t& at) {
    const Value* const end = level_->end;
    const size_t backslash = grammar_.next_backslash_;
    while (text_[at + 1] == '"' && slot_ < end) {
      const size_t colon = token_[1];
      if (load_unaligned<uint16_t>(text_ + colon - 1) != load_unaligned<uint16_t>("\":")) break;
      const size_t after = token_[3];
      if (after > backslash) [[unlikely]]
        break;
      slot_[0] = Value::plain_string({text_ + at + 2, colon - at - 3}).stable();
      const char* const first = text_ + colon + 1;
      const size_t size = after - colon - 1;
      if (*first == '"' && text_[after - 1] == '"') {
        slot_[1] = Value::plain_string({first + 1, size - 2}).stable();
      } else if (is_digit(*first) && is_plain_number(first, size)) {
        slot_[1] = Value::number_text({first, size}).stable();
      } else {
        slot_ += 1;
        token_ += 2;
        pass_punctuation(at = colon);
        return Next::value;
      }
      slot_ += 2;
      token_ += 4;
      at = after;
      if (text_[at] != ',') return close(at);
    }
    return any_member(at);
  }

  template <bool is_key = false>
  [[gnu::always_inline]] bool string(size_t at) {
    size_t end = size_t{*++token_} - 1;
    if (text_[end] != '"') [[unlikely]] {
      last_space_ = *token_;
      while (text_[end] != '"') --end;  // only spaces lie between a string and the next token
    }
    const std::string_view inside(text_ + at + 1, end - at - 1);
    if (grammar_.next_backslash_ > end) [[likely]] {
      *slot_++ = Value::plain_string(inside).stable();
      return true;
    }
    if (!grammar_.check_escapes(end)) return false;
    *slot_++ = (is_key ? Value::string(unescape_json(inside, *grammar_.arena_))
                       : Value::slice(Form::escaped_string, inside))
                   .stable();
    return true;
  }

  [[gnu::always_inline]] bool number(size_t at) {
    const size_t size = token_[1] - at;
    if (!is_plain_number(text_ + at, size)) [[unlikely]]
      return rare_scalar(at);
    ++token_;
    *slot_++ = Value::number_text({text_ + at, size}).stable();
    return true;
  }

  [[gnu::always_inline]] bool rare_scalar(size_t at) {
    const char* const begin = text_ + at;
    const char* const next = text_ + token_[1];
    const bool is_number = *begin == '-' || is_digit(*begin);
    const char* const end = is_number ? number_end(begin) : literal_end(begin);
    if (end == nullptr || (end != next && !is_json_space(*end))) [[unlikely]]
      return grammar_.fail(at, is_number ? "a number is malformed" : "a value is expected");
    if (end != next) last_space_ = token_[1];
    ++token_;
    *slot_++ = is_number       ? Value::number_text({begin, end}).stable()
               : *begin == 'n' ? Value::null()
                               : Value::boolean(*begin == 't');
    return true;
  }

  [[gnu::always_inline]] Next open(size_t at, char bracket) {
    level_->next = slot_;
    ++level_;
    level_->source = slot_ = level_->next;
    if (slot_ >= level_->end) [[unlikely]] {
      static_assert(max_nesting == 1000);
      if (level_ == &grammar_.levels_.back()) return fail(at, "it nests deeper than the limit of 1000");
      slot_ = grammar_.move_to_new_run(*level_, slot_);
    }
    ++slot_;
    level_->begin = at;
    level_->outer_closer = std::exchange(closer_, bracket + 2);
    if (text_[*++token_] != closer_) [[likely]]
      return Next::child;
    pass_punctuation(at);
    return Next::punctuation;
  }

  [[gnu::always_inline]] Next close(size_t at) {
    const bool is_object = closer_ == '}';
    if (text_[at] != closer_) [[unlikely]]
      return fail(at, is_object ? "a comma or } is expected" : "a comma or ] is expected");
    const size_t begin = level_->begin;
    Value* const source = level_->source;
    *source = Value::at(Form::string, text_ + begin, at + 1 - begin)
                  .with(last_space_ <= begin ? Value::compact_flag : 0);
    const size_t slots = slot_ - source - 1;
    level_->next = slot_;
    closer_ = level_->outer_closer;
    --level_;
    slot_ = level_->next;
    *slot_++ = is_object ? Value::at(Form::parsed_object, source + 1, slots / 2)
                         : Value::at(Form::parsed_array, source + 1, slots);
    pass_punctuation(at);
    return Next::punctuation;
  }

  JsonGrammar& grammar_;
  const char* const text_;
  const uint32_t* token_;
  Level* level_;
  Value* slot_ = nullptr;
  size_t last_space_ = 0;  // the offset of the latest token with spaces before it
  char closer_ = 0;        // of the open container
};

const uint32_t* JsonGrammar::parse(const uint32_t* token, Value& out) {
  if (next_backslash_ < *token) [[unlikely]]
    find_backslash(*token);  // it was in a record that was skipped
  Value root;
  const uint32_t* next = Pass(*this, token).run(root);
  // Callers copy it whole, which stalls the processor unless it was stored whole.
  uint64_t word = root.word_;
  asm("" : "+r"(word));
  out = std::bit_cast<Value>(_mm_set_epi64x(static_cast<int64_t>(root.meta_), static_cast<int64_t>(word)));
  return next;
}

}  // namespace weir
