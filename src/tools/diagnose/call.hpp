#pragma once

#include <cstdint>

namespace weir::tools::diagnose {

// These number things in the `Catalog`. Name 0 is the empty text.
using NameId = uint16_t;
using SiteId = uint16_t;
/// A partition of a topic, or 0 for every other input.
using PartitionId = uint16_t;

enum class Role : uint8_t { unknown, server, client, consumer, other };

/// One call or span, as small as it can be held.
struct Call {
  int64_t start_us;
  uint32_t duration_us;
  /// For a client span, the name of what it called. Otherwise the hash of the caller's address, or 0.
  uint32_t peer;
  SiteId site;
  NameId code;  ///< Only that of a failure.
  PartitionId partition;
  Role role;
  bool failed;

  int64_t end_us() const { return start_us + duration_us; }
  auto operator<=>(const Call&) const = default;
};

/// Hashes; 0 where there is no id.
struct SpanIds {
  uint64_t span = 0;
  uint64_t parent = 0;

  auto operator<=>(const SpanIds&) const = default;
};

struct Span {
  Call call;
  SpanIds ids;

  auto operator<=>(const Span&) const = default;
};

/// Whether a trace is among one in 2^`shift`. A trace in a thinner sample is in every thicker one.
inline bool in_sample(uint64_t trace, unsigned shift) { return ((trace >> 24) & ((1ULL << shift) - 1)) == 0; }

}  // namespace weir::tools::diagnose
