#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>

#include "base/clock.hpp"
#include "base/function_ref.hpp"
#include "record/batch.hpp"

// Steps run on the CPU workers and never block. They narrow or replace `Batch::rows`, and refuse rows that
// are at fault. Tombstones reach them like any row.

namespace weir {

/// Has no state: it works on many batches at once, of every lane.
class PureStep {
 public:
  virtual ~PureStep() = default;
  virtual void apply(Batch& batch) const = 0;
};

/// Has state: one instance for each lane, called by one thread at a time, with batches in source order.
///
/// It may hold rows back, by copying what it needs and keeping a share of their acknowledgement, and emit
/// batches of its own later. A batch's memory counts against the source's budget until it is emitted or
/// destroyed, so a step must not keep the batch itself.
class KeyedStep {
 public:
  using Emit = FunctionRef<void(Batch)>;

  virtual ~KeyedStep() = default;

  /// Works on `batch` in place. What is left of it, even if that is no rows, goes on after anything emitted.
  virtual void apply(Batch& batch, Instant now, Emit emit) = 0;

  /// When `on_timer` is next due. Asked after every other call.
  virtual std::optional<Instant> next_timer() const { return std::nullopt; }
  virtual void on_timer(Instant /*now*/, Emit /*emit*/) {}

  /// The input has ended or is draining: emit all that is held.
  virtual void flush(Emit /*emit*/) {}

  /// Drop what is held from this origin, leaving its acknowledgements unsettled.
  virtual void revoke(std::string_view /*origin*/) {}

  /// Rows taken out of batches since the last call that were held or folded into others, not filtered out.
  virtual size_t take_absorbed() { return 0; }
};

/// Needs an answer from elsewhere, as a lookup does: one instance for each lane, many batches at once.
class WaitingStep {
 public:
  /// Call it once, from any thread. `finish` then runs on a worker, and the batch goes on.
  using Resume = std::move_only_function<void(std::move_only_function<void(Batch&)> finish)>;

  /// Destruction cancels what is outstanding and destroys its `Resume`s.
  virtual ~WaitingStep() = default;

  /// Starts the wait and returns. `batch` stays where it is, untouched, until `resume` is called.
  virtual void apply(Batch& batch, Resume resume) = 0;
};

using Step =
    std::variant<std::shared_ptr<const PureStep>, std::unique_ptr<KeyedStep>, std::unique_ptr<WaitingStep>>;

}  // namespace weir
