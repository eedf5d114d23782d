#include <array>
#include <charconv>
#include <cmath>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "jq/builtins/builtin.hpp"
#include "jq/unicode.hpp"
#include "record/edit.hpp"

namespace weir::jq {
namespace {

/// What each byte is replaced by. Every entry is copied whole, so that no branch depends on the text.
struct Escapes {
  struct Replacement {
    std::array<char, 7> bytes{};
    uint8_t size = 0;
  };
  std::array<Replacement, 256> table{};

  // The replacements are given in the order of `special`. jq writes a zero byte as \0 in all of these.
  constexpr Escapes(std::string_view special, std::initializer_list<std::string_view> replacements) {
    for (size_t byte = 0; byte < table.size(); ++byte) table[byte] = {{static_cast<char>(byte)}, 1};
    set(0, "\\0");
    for (size_t i = 0; i < special.size(); ++i) set(special[i], replacements.begin()[i]);
  }
  constexpr void set(unsigned char byte, std::string_view text) {
    table[byte].size = text.copy(table[byte].bytes.data(), text.size());
  }

  Value apply(Run& run, Value string) const {
    const std::string_view text = run.text(string);
    run.scan(4 * text.size());
    size_t size = 0;
    for (const unsigned char byte : text) size += table[byte].size;
    if (size == text.size()) return substring(string, text);
    char* const begin = run.arena.allocate<char>(size + sizeof(Replacement));
    char* end = begin;
    for (const unsigned char byte : text) {
      const Replacement replacement = table[byte];
      std::memcpy(end, &replacement, sizeof replacement);
      end += replacement.size;
    }
    return Value::string({begin, end});
  }
};

constexpr Escapes html_escapes("<>&'\"", {"&lt;", "&gt;", "&amp;", "&apos;", "&quot;"});
constexpr Escapes csv_escapes("\"", {"\"\""});
constexpr Escapes tsv_escapes("\t\r\n\\", {"\\t", "\\r", "\\n", "\\\\"});
constexpr Escapes shell_escapes("'", {"'\\''"});
constexpr Escapes uri_escapes = [] {
  Escapes escapes("", {});
  constexpr std::string_view hex = "0123456789ABCDEF";
  constexpr std::string_view unreserved =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.~";
  for (size_t byte = 0; byte < escapes.table.size(); ++byte)
    escapes.table[byte] = {{'%', hex[byte / 16], hex[byte % 16]}, 3};
  for (const char byte : unreserved) escapes.table[byte] = {{byte}, 1};
  return escapes;
}();

struct RowFormat {
  std::string_view name;
  const Escapes& escapes;
  std::string_view quote;
  std::string_view separator;
};

constexpr RowFormat csv{"csv", csv_escapes, "\"", ","};
constexpr RowFormat tsv{"tsv", tsv_escapes, "", "\t"};
constexpr RowFormat shell{"sh", shell_escapes, "'", " "};

template <const RowFormat& format>
Value row(Run& run, Value input) {
  constexpr bool for_shell = &format == &shell;
  if (!input.is(Kind::array) && !for_shell)
    return run.refuse(input, fmt::format("cannot be {}-formatted, only array", format.name));
  const std::span<const Value> cells =
      input.is(Kind::array) ? input.elements(run.arena) : std::span(&input, 1);
  ArrayBuilder parts(run.arena, (4 * cells.size()) + 1);
  for (const Value cell : cells) {
    if (cell.kind() >= Kind::array)
      return run.refuse(cell, for_shell ? "can not be escaped for shell" : "is not valid in a csv row");
    parts.add(Value::string(parts.elements().empty() ? "" : format.separator));
    if (cell.is(Kind::string)) {
      parts.add(Value::string(format.quote));
      parts.add(format.escapes.apply(run, cell));
      parts.add(Value::string(format.quote));
    } else if (for_shell ||
               !(cell.is(Kind::null) || (cell.form() == Form::real && std::isnan(cell.as_double())))) {
      parts.add(to_string(run, cell));
    }
  }
  return cells.empty() ? Value::string("") : run.concatenate(parts.elements());
}

template <const Escapes& escapes>
Value escaped(Run& run, Value input) {
  return escapes.apply(run, to_string(run, input));
}

Value decode_uri(Run& run, Value input) {
  input = to_string(run, input);
  const std::string_view text = run.text(input);
  char* const begin = run.arena.allocate<char>(text.size());
  char* end = begin;
  bool valid = true;
  for (size_t i = 0; valid && i < text.size(); ++i) {
    unsigned char byte = text[i];
    if (byte == '%') {
      const char* digits = text.begin() + i + 1;
      valid = i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
      i += 2;
    }
    *end++ = static_cast<char>(byte);
  }
  return valid && is_utf8({begin, end}) ? Value::string({begin, end})
                                        : run.refuse(input, "is not a valid uri encoding");
}

Value encode_base64(Run& run, Value input) {
  return Value::plain_string(run.arena.copy(base64_encode(run.text(to_string(run, input)))));
}

Value decode_base64(Run& run, Value input) {
  input = to_string(run, input);
  const std::string_view text = run.text(input);
  const std::string digits(text.substr(0, text.find('=')));
  if (const std::optional<std::string> bytes = base64_decode(digits)) return repaired_string(run, *bytes);
  return run.refuse(input,
                    base64_decode(digits + 'A') ? "trailing base64 byte found" : "is not valid base64 data");
}

Value format_named(Run& run, Value input, Value name) {
  if (!name.is(Kind::string)) return run.refuse(name, "is not a valid format");
  const Builtin* format = find_builtin(fmt::format("@{}", run.text(name)), 0);
  if (format == nullptr) return run.fail("{} is not a valid format", run.text(name));
  return std::get<Function<>>(format->implementation)(run, input);
}

constexpr auto builtins = std::to_array<Builtin>({
    {"@text", "The same as tostring.", to_string},
    {"@json", "The same as tojson.", to_json_text},
    {"@html", "With < > & ' and \" as entities.", escaped<html_escapes>},
    {"@uri", "With all but unreserved characters percent-encoded.", escaped<uri_escapes>},
    {"@urid", "With percent-encoding undone.", decode_uri},
    {"@csv", "An array as a row of comma-separated values.", row<csv>},
    {"@tsv", "An array as a row of tab-separated values.", row<tsv>},
    {"@sh", "A value or array as words for a POSIX shell.", row<shell>},
    {"@base64", "Encoded as base64.", encode_base64},
    {"@base64d", "Decoded from base64.", decode_base64},
    {"format($name)", "The format with this name, without its @.", format_named},
});

}  // namespace

Family format_builtins() { return {"Formats", builtins}; }

}  // namespace weir::jq
