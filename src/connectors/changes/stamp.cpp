#include "connectors/changes/stamp.hpp"

#include <fmt/compile.h>

#include <charconv>

#include "connectors/changes/change.hpp"

namespace weir::connectors {
namespace {

constexpr size_t number_digits = 20;
constexpr size_t time_digits = 13;
constexpr size_t rank_start = 2 * number_digits;
constexpr size_t position_start = rank_start + time_digits;
constexpr size_t position_digits = time_digits + number_digits;

std::string_view position_in(const Envelope& change) {
  const Header* header = change.header(position_header);
  const std::string_view text = header == nullptr ? "" : header->value.value_or("");
  return text.size() == position_digits && text.find_first_not_of("0123456789") == std::string_view::npos
             ? text
             : "";
}

std::string_view part_of(std::string_view stamp, size_t start, size_t digits) {
  return stamp.size() > start + digits ? stamp.substr(start, digits) : "";
}

}  // namespace

std::string_view make_stamp(const Envelope& change, std::string_view rank, bool deletes, Arena& arena) {
  const Version version = change.version.value_or(Version());
  const std::string_view position = rank.empty() ? "" : position_in(change);
  char* text = arena.allocate<char>(rank_start + rank.size() + position.size() + 1);
  return {text, fmt::format_to(text, FMT_COMPILE("{:020}{:020}{}{}{}"), version.major, version.minor, rank,
                               position, deletes ? '0' : '1')};
}

uint32_t generation_of(std::string_view stamp) {
  const std::string_view digits = stamp.substr(0, number_digits);
  uint64_t major = 0;
  std::from_chars(digits.begin(), digits.end(), major);
  return static_cast<uint32_t>(major >> 32);
}

std::string_view rank_of(std::string_view stamp) { return part_of(stamp, rank_start, time_digits); }

// The clock and the log must agree, because either alone can be set back.
bool is_repeat(std::string_view stamp, std::string_view held) {
  const std::string_view own = part_of(stamp, position_start, position_digits);
  const std::string_view other = part_of(held, position_start, position_digits);
  return !own.empty() && own < other && own.substr(time_digits) <= other.substr(time_digits);
}

}  // namespace weir::connectors
