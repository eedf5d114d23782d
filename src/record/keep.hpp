#pragma once

#include "record/value.hpp"

namespace weir {

/// Moves results out of an expression's scratch arena into a batch's, so that the scratch can be reset.
/// What lies in the batch's input already is shared, not copied.
class Keeper {
 public:
  Keeper(Arena& to, Arena& scratch) : to_(to), scratch_(scratch) {}

  /// Throws `LimitExceeded` once all that this keeper has kept is larger than `max_record_bytes`, or if
  /// `value` nests deeper than `max_nesting`.
  Value keep(Value value);

  /// About the size as JSON of all that was kept.
  size_t bytes() const { return bytes_; }

 private:
  Value keep_inline(Value value, unsigned depth);
  Value keep_container(Value value, unsigned depth);
  void charge(size_t bytes);

  Arena& to_;
  Arena& scratch_;
  size_t bytes_ = 0;
};

/// A copy of `value` that needs nothing but `arena` and that any number of threads may read, for constants
/// and caches. Its large objects are indexed. It is marked stable: the arena must outlive, or be kept alive
/// by, every batch that sees it.
Value make_constant(Value value, Arena& arena);

}  // namespace weir
