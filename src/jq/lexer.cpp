#include "jq/lexer.hpp"

#include <array>

#include "jq/syntax.hpp"
#include "record/json_characters.hpp"
#include "record/json_string.hpp"

namespace weir::jq {
namespace {

using Type = Token::Type;

bool starts_name(char c) { return c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

constexpr auto long_symbols = std::to_array<std::string_view>(
    {"?//", "//=", "//", "==", "!=", "<=", ">=", "|=", "+=", "-=", "*=", "/=", "%=", ".."});

}  // namespace

void Lexer::skip_blanks() {
  while (true) {
    if (peek() == '#') {
      while (at_ < source_.size() && peek() != '\n') {  // a backslash carries a comment over a line end
        if (peek() == '\\') at_ += peek(1) == '\r' ? 2 : 1;
        at_ = std::min(at_ + 1, source_.size());
      }
    } else if (std::string_view(" \t\r\n").contains(peek())) {
      ++at_;
    } else {
      return;
    }
  }
}

void Lexer::skip_name(bool qualified) {
  while (true) {
    while (starts_name(peek()) || is_digit(peek())) ++at_;
    if (!qualified || peek() != ':' || peek(1) != ':' || !starts_name(peek(2))) return;
    at_ += 2;
  }
}

void Lexer::skip_number() {
  while (is_digit(peek())) ++at_;
  if (peek() == '.') ++at_;
  while (is_digit(peek())) ++at_;
  const size_t mark = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
  if ((peek() | 0x20) != 'e' || !is_digit(peek(mark))) return;
  at_ += mark;
  while (is_digit(peek())) ++at_;
}

Type Lexer::skip_token() {
  const char first = peek();
  if (is_digit(first) || (first == '.' && is_digit(peek(1)))) {
    skip_number();
    return Type::number;
  }
  if (starts_name(first)) {
    skip_name(true);
    return Type::word;
  }
  if ((first == '.' || first == '$' || first == '@') && starts_name(peek(1))) {
    ++at_;
    skip_name(first == '$');
    if (first == '.') return Type::field;
    return first == '$' ? Type::variable : Type::format;
  }
  for (const std::string_view symbol : long_symbols) {
    if (source_.substr(at_).starts_with(symbol)) {
      at_ += symbol.size();
      return Type::symbol;
    }
  }
  ++at_;
  while ((peek() & 0xc0) == 0x80) ++at_;
  return first == '"' ? Type::quote : Type::symbol;
}

Token Lexer::next() {
  skip_blanks();
  const size_t start = at_;
  const Type type = at_ == source_.size() ? Type::end : skip_token();
  return {type, source_.substr(start, at_ - start), start};
}

Lexer::StringPart Lexer::string_part() {
  const size_t start = at_;
  while (peek() != '"' && (peek() != '\\' || peek(1) != '(')) {
    if (at_ >= source_.size()) throw SourceFault{"this string is not closed", start - 1};
    if (peek() != '\\') {
      ++at_;
      continue;
    }
    const std::string escape = std::string(source_.substr(at_, 6)) + '"';
    const size_t length = json_escape_length(escape.c_str());
    if (length == 0) throw SourceFault{R"(invalid escape in a string; a backslash is written \\)", at_};
    at_ += length;
  }
  Arena arena;
  StringPart part{std::string(unescape_json(source_.substr(start, at_ - start), arena)), peek() == '"'};
  at_ += part.last ? 1 : 2;
  return part;
}

}  // namespace weir::jq
