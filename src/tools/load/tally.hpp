#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "metrics/histogram.hpp"

namespace weir::tools::load {

/// What happened at one point: a send, a read or a watch. The tallies of several generators add up.
struct Tally {
  // Of a send or a read.
  uint64_t planned = 0;
  uint64_t sent = 0;
  uint64_t overdue = 0;  ///< Done, but well after the schedule's end.
  uint64_t retries = 0;
  uint64_t misses = 0;
  uint64_t bytes = 0;

  // Of a watch. An output that comes of several events counts for each, except in `outputs`.
  uint64_t expected = 0;
  uint64_t received = 0;
  uint64_t duplicated = 0;
  uint64_t superseded = 0;
  uint64_t outputs = 0;
  uint64_t unmatched = 0;  ///< Outputs that name no event.
  uint64_t skewed = 0;     ///< Outputs whose time is before their event's.

  uint64_t errors = 0;
  std::string first_error;
  metrics::Distribution latency;
  Duration elapsed{};     ///< From the start to the last event, or to the schedule's end if that is later.
  Duration resolution{};  ///< The longest that an output can have waited in a polled store, unseen.

  /// Until the end, this includes what is still on its way.
  uint64_t lost() const { return expected - received - superseded; }
  double per_second(uint64_t count) const { return static_cast<double>(count) / to_seconds(elapsed); }

  void add_errors(uint64_t count, std::string_view reason);
  void merge(const Tally& other);
};

/// For each of the plan's sends, then its reads, then its watches.
using Tallies = std::vector<Tally>;

std::string tallies_to_json(const Tallies& tallies);
/// Adds those of another generator.
Status merge_tallies(Tallies& into, std::string_view json);

}  // namespace weir::tools::load
