#include "record/json_string.hpp"

#include <emmintrin.h>

#include <bit>

#include "record/json_characters.hpp"

namespace weir {
namespace {

int hex_digit(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  const char lower = static_cast<char>(c | 0x20);
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

char32_t read_hex4(const char* at) {
  return (hex_digit(at[0]) << 12) | (hex_digit(at[1]) << 8) | (hex_digit(at[2]) << 4) | hex_digit(at[3]);
}

// What a backslash and `letter` stand for, or 0.
char short_escape_meaning(char letter) {
  switch (letter) {
    case '"':
    case '\\':
    case '/':
      return letter;
    case 'b':
      return '\b';
    case 'f':
      return '\f';
    case 'n':
      return '\n';
    case 'r':
      return '\r';
    case 't':
      return '\t';
    default:
      return 0;
  }
}

// Takes one \uXXXX from the front of `rest`, or two if they are a surrogate pair.
char32_t take_code_point(std::string_view& rest) {
  const char32_t unit = read_hex4(rest.data() + 2);
  rest.remove_prefix(6);
  if (unit < 0xd800 || unit > 0xdfff) return unit;
  const char32_t low = unit < 0xdc00 && rest.starts_with("\\u") ? read_hex4(rest.data() + 2) : 0;
  if (low < 0xdc00 || low > 0xdfff) return 0xfffd;
  rest.remove_prefix(6);
  return 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
}

size_t plain_prefix(std::string_view text) {
  size_t at = 0;
  for (; at + 16 <= text.size(); at += 16) {
    const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + at));
    const auto is = [&](char c) { return _mm_cmpeq_epi8(block, _mm_set1_epi8(c)); };
    const __m128i control = _mm_cmpeq_epi8(_mm_and_si128(block, _mm_set1_epi8(~0x1f)), _mm_setzero_si128());
    const unsigned found =
        _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(control, is(0x7f)), _mm_or_si128(is('"'), is('\\'))));
    if (found != 0) return at + std::countr_zero(found);
  }
  while (at < text.size() && !needs_json_escape(text[at])) ++at;
  return at;
}

void write_escape(char c, Buffer& out) {
  constexpr std::string_view meanings = "\"\\\n\t\r\b\f";
  constexpr std::string_view letters = "\"\\ntrbf";
  constexpr std::string_view digits = "0123456789abcdef";
  out.push_back('\\');
  if (const size_t which = meanings.find(c); which != std::string_view::npos) {
    out.push_back(letters[which]);
    return;
  }
  out.append("u00");
  out.push_back(digits[c >> 4]);
  out.push_back(digits[c & 0xf]);
}

}  // namespace

size_t json_escape_length(const char* at) {
  if (at[1] != 'u') return short_escape_meaning(at[1]) != 0 ? 2 : 0;
  return hex_digit(at[2]) >= 0 && hex_digit(at[3]) >= 0 && hex_digit(at[4]) >= 0 && hex_digit(at[5]) >= 0 ? 6
                                                                                                          : 0;
}

std::string_view unescape_json(std::string_view escaped, Arena& arena) {
  char* const begin = arena.allocate<char>(escaped.size());
  char* to = begin;
  while (true) {
    const std::string_view plain = escaped.substr(0, escaped.find('\\'));
    to = copy_bytes(to, plain);
    escaped.remove_prefix(plain.size());
    if (escaped.empty()) return {begin, to};
    if (escaped[1] == 'u') {
      to = write_utf8(to, take_code_point(escaped));
    } else {
      *to++ = short_escape_meaning(escaped[1]);
      escaped.remove_prefix(2);
    }
  }
}

void escape_json(std::string_view utf8, Buffer& out) {
  while (true) {
    const size_t plain = plain_prefix(utf8);
    out.append(utf8.substr(0, plain));
    if (plain == utf8.size()) return;
    write_escape(utf8[plain], out);
    utf8.remove_prefix(plain + 1);
  }
}

char* write_utf8(char* to, char32_t code_point) {
  const int following =
      (code_point >= 0x80 ? 1 : 0) + (code_point >= 0x800 ? 1 : 0) + (code_point >= 0x10000 ? 1 : 0);
  const unsigned marker = following == 0 ? 0 : 0xff80U >> following;
  *to++ = static_cast<char>(marker | (code_point >> (6 * following)));
  for (int shift = 6 * (following - 1); shift >= 0; shift -= 6) {
    *to++ = static_cast<char>(0x80 | ((code_point >> shift) & 0x3f));
  }
  return to;
}

}  // namespace weir
