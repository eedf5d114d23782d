#pragma once

#include "compare/sieve.hpp"

namespace weir::compare {

/// Compares two sets of records by key. Records that share a key on one side are paired with their equals on
/// the other. What the actual side has beyond those is duplicated.
class RecordSets {
 public:
  /// `rules` must outlive it.
  RecordSets(std::span<const Rule> rules, size_t memory_bytes)
      : rules_(rules), join_(memory_bytes / 3), sieve_(rules, memory_bytes - (memory_bytes / 3), join_) {}

  /// `body` as a record's text, which lives in `arena` or as long as `body`. It may be absent.
  static std::string_view text_of(Value body, Arena& arena);

  /// Any number of threads may call it at once; do so for each batch.
  Status add(Side side, std::span<const KeyedText> records) { return sieve_.add(side, records); }
  /// Call it once, when all have been added.
  Result<Tally> compare(size_t threads);

 private:
  std::span<const Rule> rules_;
  Join join_;
  Sieve sieve_;
};

}  // namespace weir::compare
