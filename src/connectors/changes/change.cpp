#include "connectors/changes/change.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <charconv>

namespace weir::connectors {

uint32_t next_generation(int64_t epoch_seconds, uint32_t highest_known) {
  constexpr int64_t year_2025 = 1'735'689'600;
  return static_cast<uint32_t>(std::max<int64_t>(epoch_seconds - year_2025, int64_t{highest_known} + 1));
}

std::string_view version_text(Version version, Arena& arena) {
  constexpr size_t digits = 20;
  char* text = arena.allocate<char>((2 * digits) + 1);
  char* end = std::to_chars(text, text + digits, version.major).ptr;
  *end++ = '.';
  return {text, std::to_chars(end, end + digits, version.minor).ptr};
}

std::optional<Version> parse_version(std::string_view text) {
  Version version;
  const auto major = std::from_chars(text.begin(), text.end(), version.major);
  if (major.ec != std::errc() || major.ptr == text.end() || *major.ptr != '.') return std::nullopt;
  const auto minor = std::from_chars(major.ptr + 1, text.end(), version.minor);
  return minor.ec == std::errc() && minor.ptr == text.end() ? std::optional(version) : std::nullopt;
}

Clearing clearing_of(const Row& row) {
  if (row.body.present() || !is_change(row)) return Clearing::none;
  const Header* header = row.envelope->header(clearing_header);
  if (header == nullptr) return Clearing::none;
  return header->value == "truncate" ? Clearing::truncate : Clearing::sweep;
}

const Envelope* clearing_envelope(Clearing clearing, Version version, Arena& arena) {
  const Header* header =
      arena.make(Header{clearing_header, clearing == Clearing::truncate ? "truncate" : "sweep"});
  // A compacted topic takes nothing without a key.
  return arena.make(Envelope{
      .key = clearing_header, .headers = {header, 1}, .operation = Operation::erase, .version = version});
}

uint32_t stable_hash(std::string_view text) {
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

}  // namespace weir::connectors
