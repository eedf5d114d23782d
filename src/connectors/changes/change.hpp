#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "record/batch.hpp"

// A change is a row with a version. Without a body it is a delete, or one of the two kinds below.
namespace weir::connectors {

/// Carries a change's version through Kafka.
inline constexpr std::string_view version_header = "weir-version";
/// Marks a change that is about every key with a lower version.
inline constexpr std::string_view clearing_header = "weir-clear";

/// Where another program's change stands in its database's log, if its version cannot tell: 13 digits of
/// commit time in milliseconds; a place, which is hex digits that rise as text for each key; and, if the
/// database has several logs, `@` and the number of this one.
inline constexpr std::string_view position_header = "weir-position";

/// Orders changes by their group's generation, then by the position of their commit in the source's log, and
/// then by their place in that transaction.
constexpr Version make_version(uint32_t generation, uint64_t position, uint32_t place) {
  return {(uint64_t{generation} << 32) | (position >> 32), (position << 32) | place};
}

/// A generation is the second at which its group began, by the source's clock, and above any that is known.
uint32_t next_generation(int64_t epoch_seconds, uint32_t highest_known);

/// "12.34".
std::string_view version_text(Version version, Arena& arena);
std::optional<Version> parse_version(std::string_view text);

enum class Clearing : uint8_t {
  none,
  truncate,
  sweep,  ///< A whole snapshot has been delivered, so what earlier generations left can go.
};

Clearing clearing_of(const Row& row);
const Envelope* clearing_envelope(Clearing clearing, Version version, Arena& arena);

inline bool is_change(const Row& row) { return row.envelope->version.has_value(); }

/// Stands for a document that the source still has, but that yields nothing any more.
inline bool has_vanished(const Row& row) {
  return !row.body.present() && is_change(row) && row.envelope->operation == Operation::upsert;
}

/// A hash that is the same in every process and release, for names that are stored.
uint32_t stable_hash(std::string_view text);

}  // namespace weir::connectors
