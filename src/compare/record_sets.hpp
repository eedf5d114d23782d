#pragma once

#include <functional>

#include "compare/join.hpp"
#include "compare/tally.hpp"

// Comparing two sets of records by key: add both sides to a `Join` with `add_record`, and then call
// `compare_sets`.

namespace weir::compare {

/// `body` may be absent, as a tombstone's is.
Status add_record(Join::Writer& writer, Side side, std::string_view key, Value body, Arena& scratch);

/// Hears of each record that does not agree, from one thread at a time. The values live only during the call,
/// and that of a side which lacks the record is absent.
using FaultListener = std::function<Status(Fault fault, std::string_view key, Value expected, Value actual)>;

/// Records that share a key on one side are paired with their equals on the other. What the actual side has
/// beyond those is duplicated.
Result<Tally> compare_sets(Join& join, std::span<const Rule> rules, size_t threads,
                           const FaultListener& listener = {});

}  // namespace weir::compare
