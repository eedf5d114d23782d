#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "base/function_ref.hpp"
#include "tools/diagnose/call_reader.hpp"

namespace weir::tools::diagnose {

/// A set of traces that can err only towards yes, small enough to stay in the cache.
class TraceFilter {
 public:
  explicit TraceFilter(size_t expected);

  void add(uint64_t trace) { words_[trace & mask_] |= bits_of(trace); }
  bool may_hold(uint64_t trace) const { return (bits_of(trace) & ~words_[trace & mask_]) == 0; }

 private:
  static uint64_t bits_of(uint64_t trace) { return (1ULL << (trace >> 58)) | (1ULL << ((trace >> 52) & 63)); }

  std::vector<uint64_t> words_;
  uint64_t mask_;
};

/// The recent calls, in the order of their arrival, which also numbers them.
///
/// There is no index. Few traces are ever wanted, and a pass over one column of hashes costs a small part of
/// what it would to keep a table of them all.
class Horizon {
 public:
  using Visit = FunctionRef<void(uint64_t trace, uint64_t number, const Span& span)>;

  Horizon(Duration length, size_t budget_bytes);

  void append(const Calls& calls);

  /// Visits those calls from number `from` to before `to` whose traces pass the filter.
  void scan(uint64_t from, uint64_t to, const TraceFilter& filter, Visit visit) const;

  /// Drops what is too old or over the budget, leaving room for `room_bytes` more. Calls that take up little
  /// of the budget stay, however old.
  void trim(size_t room_bytes);
  void forget(PartitionId partition);

  uint64_t first_number() const { return first_; }
  uint64_t end_number() const { return end_; }
  size_t bytes() const { return bytes_; }
  /// The least event time that the budget has left room for, if that was ever less than the length.
  std::optional<int64_t> shortest_us() const { return shortest_us_; }

 private:
  static constexpr size_t chunk_calls = 4096;

  struct Chunk {
    std::array<uint64_t, chunk_calls> traces;
    std::array<Call, chunk_calls> calls;
    std::vector<SpanIds> ids;  // empty, or one for each

    size_t bytes() const { return sizeof(Chunk) + (ids.size() * sizeof(SpanIds)); }
    int64_t typical_time_us() const;
  };

  const int64_t length_us_;
  const size_t budget_bytes_;
  std::deque<std::unique_ptr<Chunk>> chunks_;
  uint64_t first_ = 0;
  uint64_t end_ = 0;
  size_t bytes_ = 0;
  std::optional<int64_t> shortest_us_;
};

}  // namespace weir::tools::diagnose
