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

std::string_view position_in(const Envelope& change) {
  constexpr size_t longest = 256;
  const Header* header = change.header(position_header);
  const std::string_view text = header == nullptr ? "" : header->value.value_or("");
  const bool is_valid = text.size() > time_digits && text.size() <= longest &&
                        text.find_first_not_of("0123456789abcdef@") == std::string_view::npos;
  return is_valid ? text : "";
}

std::string_view position_of(std::string_view stamp) {
  if (stamp.size() <= position_start + time_digits + 1) return {};
  return stamp.substr(position_start, stamp.size() - position_start - 1);
}

std::string_view log_of(std::string_view position) {
  return position.substr(std::min(position.find('@'), position.size()));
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

std::string_view rank_of(std::string_view stamp) {
  return stamp.size() > position_start ? stamp.substr(rank_start, time_digits) : "";
}

bool has_position(std::string_view stamp) { return !position_of(stamp).empty(); }

// The clock and the log must agree, because either alone can be set back. Between logs there is only the
// clock.
bool is_repeat(std::string_view stamp, std::string_view held) {
  const std::string_view own = position_of(stamp);
  const std::string_view other = position_of(held);
  if (own.empty() || own >= other) return false;
  if (log_of(own) != log_of(other)) return own.substr(0, time_digits) < other.substr(0, time_digits);
  return own.substr(time_digits) <= other.substr(time_digits);
}

std::string_view succeeding(std::string_view stamp, std::string_view held, Arena& arena) {
  if (stamp.size() != position_start + 1 || !has_position(held)) return stamp;
  return arena.copy(fmt::format("{}{}{}", stamp.substr(0, position_start), position_of(held), stamp.back()));
}

}  // namespace weir::connectors
