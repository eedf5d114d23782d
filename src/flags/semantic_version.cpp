#include "flags/semantic_version.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

namespace weir::flags {
namespace {

auto parts_of(std::string_view text) {
  return std::views::split(text, '.') |
         std::views::transform([](auto part) { return std::string_view(part); });
}

bool is_numeric(std::string_view part) {
  return part.find_first_not_of("0123456789") == std::string_view::npos;
}

// Numbers come before words, and by their value, which with no leading zeros their length decides first.
std::strong_ordering compare_identifiers(std::string_view left, std::string_view right) {
  const auto rank = [](std::string_view part) { return is_numeric(part) ? part.size() : SIZE_MAX; };
  return std::pair(rank(left), left) <=> std::pair(rank(right), right);
}

}  // namespace

std::optional<SemanticVersion> SemanticVersion::parse(std::string_view text) {
  if (text.starts_with('v') || text.starts_with('V')) text.remove_prefix(1);
  text = text.substr(0, text.find('+'));
  SemanticVersion version;
  if (const size_t dash = text.find('-'); dash != std::string_view::npos) {
    version.prerelease = text.substr(dash + 1);
    text = text.substr(0, dash);
    if (version.prerelease.empty()) return std::nullopt;
  }
  size_t count = 0;
  for (const std::string_view part : parts_of(text)) {
    if (count == version.numbers.size() || (part.size() > 1 && part.starts_with('0'))) return std::nullopt;
    const auto [end, error] = std::from_chars(part.begin(), part.end(), version.numbers.at(count++));
    if (error != std::errc() || end != part.end()) return std::nullopt;
  }
  return count > 0 ? std::optional(version) : std::nullopt;
}

std::strong_ordering SemanticVersion::operator<=>(const SemanticVersion& other) const {
  if (numbers != other.numbers) return numbers <=> other.numbers;
  if (prerelease.empty() || other.prerelease.empty()) return prerelease.empty() <=> other.prerelease.empty();
  auto left = parts_of(prerelease);
  auto right = parts_of(other.prerelease);
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(),
                                                compare_identifiers);
}

}  // namespace weir::flags
