#pragma once

#include <map>

#include "compare/tally.hpp"
#include "verdict/speed.hpp"

namespace weir::tools::mirror {

/// How the value at one path behaved, in events of one type.
struct Variation {
  uint64_t varied = 0;       ///< The primary's two passes differed.
  uint64_t coincided = 0;    ///< They did, and the candidate agreed with one of them.
  uint64_t suppressed = 0;   ///< They did, and the candidate differed from the first.
  uint64_t unexplained = 0;  ///< They agreed, and the candidate differed.

  Variation& operator+=(const Variation& other);
};

/// By path and type.
using Variations = std::map<std::pair<std::string, std::string>, Variation>;

/// An event on which the sides did not agree, unless all that differs turns out to be noise.
struct Finding {
  uint64_t event = 0;  ///< Its number in the job.
  std::string key;
  std::string type;
  std::optional<compare::Fault> fault;  ///< Any but `changed`.
  std::vector<compare::Difference> differences;
};

struct TimedEvent {
  std::string type;
  verdict::Timing primary;
  verdict::Timing candidate;
};

/// All that a turn adds to the report. The values in its findings live in an arena beside it.
struct TurnResult {
  uint64_t events = 0;
  uint64_t effective = 0;  ///< Events of which anything came, on either side.
  std::map<std::string, uint64_t> types;
  std::vector<uint64_t> suppressed;  ///< By each rule.
  Variations variations;
  std::vector<Finding> findings;
  std::vector<uint64_t> late;  ///< Events, also of earlier turns, whose outcome came too late.
  std::vector<TimedEvent> timings;

  /// For the state store.
  std::string encode() const;
  static Result<TurnResult> decode(std::string_view json, Arena& arena);
};

}  // namespace weir::tools::mirror
