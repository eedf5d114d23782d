#include "tools/diagnose/log_patterns.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace weir::tools::diagnose {
namespace {

constexpr size_t most_words = 16;
constexpr size_t most_line_bytes = 600;
constexpr size_t most_example_bytes = 240;
constexpr size_t bytes_per_pattern = 256;
// A place with more different words than this holds a value, and patterns end before it.
constexpr uint16_t most_branches = 200;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80) != 0; }
bool is_word_byte(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; }

// The number in "Orders#42" or "orders.go:42" names a statement, unlike any other number.
bool is_line_number(std::string_view before, std::string_view word) {
  if (word.size() > 4 || before.size() < 5 || !std::ranges::all_of(word, is_digit)) return false;
  if (!is_letter(before[before.size() - 2])) return false;
  return before.back() == '#' || (before.back() == ':' && before.substr(before.size() - 5).contains('.')) ||
         before.ends_with(".java:");
}

struct Words {
  std::array<std::string_view, most_words> words;
  size_t size = 0;

  void add_those_of(std::string_view line) {
    for (size_t at = 0; at < line.size() && size < most_words; ++at) {
      const size_t start = at;
      bool digits = false;
      for (; at < line.size() && is_word_byte(line[at]); ++at) digits |= is_digit(line[at]);
      const std::string_view word = line.substr(start, at - start);
      if (!word.empty() && (!digits || is_line_number(line.substr(0, start), word))) words[size++] = word;
    }
  }
};

bool is_complaint(std::string_view word) {
  static constexpr auto words = std::to_array<std::string_view>(
      {"error", "warn", "warning", "fatal", "severe", "critical", "panic", "exception", "failed"});
  return std::ranges::contains(words, to_lower(word));
}

}  // namespace

LogPatterns::LogPatterns(size_t budget_bytes) {
  patterns_.reserve(budget_bytes / bytes_per_pattern);
  patterns_.push_back({.parent = root});
}

PatternId LogPatterns::add(std::string_view service, std::string_view level, std::string_view message) {
  Words line;
  line.add_those_of(level);
  line.add_those_of(message.substr(0, most_line_bytes));
  std::array<uint64_t, most_words> keys{};
  uint64_t key = hash_of(service);
  for (size_t i = 0; i < line.size; ++i)
    keys[i] = key = XXH3_64bits_withSeed(line.words[i].data(), line.words[i].size(), key);

  const std::scoped_lock lock(mutex_);
  size_t known = line.size;
  while (known > 0 && !ids_.contains(keys[known - 1])) --known;
  PatternId id = known == 0 ? root : ids_[keys[known - 1]];
  if (known == line.size || (id != root && patterns_[id].branches >= most_branches)) return id;
  if (patterns_.size() + most_words > patterns_.capacity()) return id;

  ++patterns_[id].branches;
  const auto last = static_cast<PatternId>(patterns_.size() + line.size - known - 1);
  for (size_t i = known; i < line.size; ++i) {
    patterns_.push_back(
        {.parent = id,
         .complains = patterns_[id].complains || is_complaint(line.words[i]),
         .past_location = patterns_[id].past_location || (i > 0 && is_digit(line.words[i - 1].front())),
         .word = abbreviate(line.words[i], 40),
         .example_at = last});
    id = ids_[keys[i]] = patterns_.size() - 1;
  }
  patterns_.back().example = abbreviate(message.substr(0, message.find('\n')), most_example_bytes);
  return id;
}

std::string LogPatterns::text(PatternId id) const {
  const Pattern& pattern = (*this)[id];
  return pattern.parent == root ? pattern.word : text(pattern.parent) + " " + pattern.word;
}

}  // namespace weir::tools::diagnose
