#include "jq/unicode.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"

namespace weir::jq {
namespace {

constexpr size_t word_size = sizeof(uint64_t);

bool continues(char byte) { return (byte & 0xc0) == 0x80; }

size_t starts_in_word(const char* at) {
  constexpr uint64_t each_byte = 0x0101010101010101;
  const auto word = load_unaligned<uint64_t>(at);
  return ((((~word >> 7) | (word >> 6)) & each_byte) * each_byte) >> 56;
}

size_t sequence_length(char first) { return std::max(1, std::countl_one(static_cast<unsigned char>(first))); }

}  // namespace

size_t count_code_points(std::string_view text) {
  size_t count = 0;
  size_t at = 0;
  for (; at + word_size <= text.size(); at += word_size) count += starts_in_word(&text[at]);
  for (; at < text.size(); ++at) count += continues(text[at]) ? 0 : 1;
  return count;
}

size_t code_point_offset(std::string_view text, size_t index) {
  size_t at = 0;
  for (; index >= word_size && at + word_size <= text.size(); at += word_size)
    index -= starts_in_word(&text[at]);
  for (; at < text.size(); ++at) {
    if (!continues(text[at]) && index-- == 0) break;
  }
  return at;
}

char32_t take_code_point(std::string_view& text) {
  const size_t length = std::min(sequence_length(text[0]), text.size());
  char32_t code_point = static_cast<unsigned char>(text[0]) & (0xffU >> length);
  for (size_t i = 1; i < length; ++i) code_point = (code_point << 6) | (text[i] & 0x3f);
  text.remove_prefix(length);
  return code_point;
}

size_t find_text(std::string_view text, std::string_view part) {
  constexpr size_t longest_compared = 8;
  if (part.size() <= longest_compared) return text.find(part);
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

Value repaired_string(Run& run, std::string_view bytes) {
  if (is_utf8(bytes)) return run.string(bytes);
  constexpr std::string_view replacement = "\xef\xbf\xbd";
  run.step(bytes.size());
  char* const begin = run.arena.allocate<char>(bytes.size() * replacement.size());
  char* end = begin;
  while (!bytes.empty()) {
    const size_t promised = std::min(sequence_length(bytes[0]), bytes.size());
    size_t length = 1;
    while (length < promised && continues(bytes[length])) ++length;
    const std::string_view sequence = bytes.substr(0, length);
    end = copy_bytes(end, is_utf8(sequence) ? sequence : replacement);
    bytes.remove_prefix(length);
  }
  return Value::string({begin, end});
}

}  // namespace weir::jq
