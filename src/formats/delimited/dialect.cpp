#include "formats/delimited/dialect.hpp"

#include <array>
#include <charconv>

namespace weir::formats {
namespace {

// Text that starts with apostrophes gets one more, so that taking one off always restores it.
bool needs_guard(std::string_view text) {
  const size_t first = text.find_first_not_of("' ");
  if (first == std::string_view::npos || !std::string_view("=+-@\t\r").contains(text[first])) return false;
  return !looks_numeric(text);
}

// Every usual delimiter is quoted, so that a reader which has to guess cannot be misled.
constexpr std::array<bool, 256> needs_quotes = [] {
  std::array<bool, 256> table{};
  for (const char c : usual_delimiters) table[c] = true;
  for (const char c : std::string_view("\"\r\n")) table[c] = true;
  return table;
}();

std::string_view unquote(std::string_view inside, Arena& arena) {
  char* const text = arena.allocate<char>(inside.size());
  size_t size = 0;
  for (size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1) text[size++] = inside[i];
  return {text, size};
}

}  // namespace

bool looks_numeric(std::string_view text) {
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  if (text.find_first_of("0123456789.") != 0) return false;
  double number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end();
}

Value Dialect::read_unusual_cell(std::string_view cell, Arena& arena) const {
  if (space_after_delimiter && cell.starts_with(' ')) cell.remove_prefix(1);
  bool copied = false;
  if (quotes && cell.starts_with('"')) {
    cell = cell.substr(1, cell.rfind('"') - 1);
    copied = cell.contains('"');
    if (copied) cell = unquote(cell, arena);
  }
  if (guards_formulas && cell.starts_with('\'') && needs_guard(cell.substr(1))) cell.remove_prefix(1);
  return copied ? Value::string(cell) : Value::string(cell).stable();
}

void Dialect::write_cell(std::string_view text, Buffer& out) const {
  if (text.empty()) return;
  const bool guarded =
      guards_formulas && text[0] <= '@' && (text[0] < '0' || text[0] > '9') && needs_guard(text);
  bool quoted = text.front() == ' ' || text.back() == ' ' || text.front() == '\xEF';  // or a byte-order mark
  for (const char c : text) quoted |= needs_quotes[static_cast<uint8_t>(c)] || c == delimiter;
  char* to = out.reserve((2 * text.size()) + 3);
  if (quoted) *to++ = '"';
  if (guarded) *to++ = '\'';
  if (quoted) {
    for (const char c : text) {
      if (c == '"') *to++ = '"';
      *to++ = c;
    }
    *to++ = '"';
  } else {
    to = copy_bytes(to, text);
  }
  out.commit(to);
}

}  // namespace weir::formats
