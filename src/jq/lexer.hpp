#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::jq {

struct Token {
  enum class Type : uint8_t { end, symbol, word, field, variable, format, number, quote };

  Type type = Type::end;
  std::string_view text;  ///< With its `.`, `$` or `@`.
  size_t offset = 0;
};

/// Cuts a program into tokens on demand. Throws `SourceFault`.
class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  Token next();

  struct StringPart {
    std::string text;
    bool last;  ///< It ends at the closing quote, and not at a `\(`.
  };
  /// Reads on from an opening quote, or from the `)` that ends an interpolation.
  StringPart string_part();

 private:
  char peek(size_t ahead = 0) const { return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0'; }
  void skip_blanks();
  void skip_name(bool qualified);
  void skip_number();
  Token::Type skip_token();

  std::string_view source_;
  size_t at_ = 0;
};

}  // namespace weir::jq
