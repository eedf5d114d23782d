#pragma once

#include <memory>

#include "compare/join.hpp"
#include "compare/rule.hpp"
#include "compare/tally.hpp"

namespace weir::compare {

/// A record as it is compared. The text is compact JSON, or empty for a tombstone.
struct KeyedText {
  std::string_view key;
  std::string_view text;
};

/// Takes the pairs that plainly agree out of two streams of records as they come, so that those need no
/// memory but a hash. A record waits for its partner while there is room. All others go on to a `Join`.
class Sieve {
 public:
  /// `rules` and `rest` must outlive it.
  Sieve(std::span<const Rule> rules, size_t memory_bytes, Join& rest);
  ~Sieve();

  /// Any number of threads may call it at once.
  Status add(Side side, std::span<const KeyedText> records);
  /// Passes on the records that still wait, and counts the pairs that it took out. The rest is for after
  /// this.
  Status finish(Tally& tally);
  bool has_paired(std::string_view key) const;

 private:
  class Shard;

  HugePages memory_;
  Join& rest_;
  std::vector<std::unique_ptr<Shard>> shards_;
};

}  // namespace weir::compare
