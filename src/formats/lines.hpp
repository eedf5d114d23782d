#pragma once

#include "formats/message_format.hpp"
#include "formats/record_reader.hpp"
#include "record/json_characters.hpp"

namespace weir::formats {

inline bool is_blank(std::string_view text) {
  for (const char c : text) {
    if (!is_json_space(c)) return false;
  }
  return true;
}

inline std::string_view without_return(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

/// Takes the first line off `text`, and returns it without its LF or CRLF.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return without_return(line);
}

enum class BlankLines : uint8_t { skip, keep };

/// Reads one message from each line.
std::unique_ptr<RecordReader> read_lines(Input input, std::shared_ptr<const MessageFormat> format,
                                         BlankLines blank_lines);

}  // namespace weir::formats
