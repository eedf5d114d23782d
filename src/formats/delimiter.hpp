#pragma once

#include "config/options.hpp"

namespace weir::formats {

/// The one character between fields, as an option.
struct Delimiter {
  std::optional<char> character;
};

}  // namespace weir::formats

template <>
struct weir::config::OptionType<weir::formats::Delimiter> {
  static Shape shape() { return {"text"}; }
  static Status parse(const Node& node, Scope& scope, formats::Delimiter& target) {
    std::string text;
    WEIR_TRY(OptionType<std::string>::parse(node, scope, text));
    if (text == "tab" || text == "\\t") text = "\t";
    if (text.size() != 1 || text.find_first_of("\"\r\n") == 0)
      return node.error("a delimiter is one ASCII character, such as \";\", or tab");
    target.character = text[0];
    return {};
  }
};
