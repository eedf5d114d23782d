#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace weir {

/// simdjson's first stage, with its vector code chosen at run time: it checks UTF-8 and that strings are
/// closed and free of control characters, and finds where each token starts.
class StructuralIndex {
 public:
  enum class Verdict : uint8_t { ok, empty, not_utf8, unclosed_string, control_character };

  StructuralIndex();
  ~StructuralIndex();

  Verdict build(std::string_view text);

  /// After a verdict of `ok`: the tokens' offsets, and then the text's size twice.
  const uint32_t* tokens() const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace weir
