#pragma once

#include <string>

#include "pipeline/ages.hpp"
#include "pipeline/changes.hpp"
#include "pipeline/meter.hpp"
#include "record/step.hpp"

namespace weir::pipeline {

/// One step in one lane, with its metrics.
class StepRunner {
 public:
  StepRunner(Step step, const Context& context);

  /// Exactly one of these is not null.
  const PureStep* pure() const { return as<std::shared_ptr<const PureStep>>(); }
  KeyedStep* keyed() const { return as<std::unique_ptr<KeyedStep>>(); }
  WaitingStep* waiting() const { return as<std::unique_ptr<WaitingStep>>(); }

  /// A batch as the step found it.
  struct Entry {
    Instant time;
    size_t records = 0;
    size_t refusals = 0;
    ChangeDetour detour;
  };
  Entry enter(Batch& batch) const;
  /// Counts what the step made of the batch, and puts its name on what it refused.
  void leave(const Entry& entry, Batch& batch) const;
  /// Counts a batch that a keyed step made itself.
  void emitted(Batch& batch) const;

  /// Destroys the step, which ends its threads.
  void close() { step_ = {}; }

 private:
  template <class Pointer>
  Pointer::element_type* as() const {
    const auto* pointer = std::get_if<Pointer>(&step_);
    return pointer == nullptr ? nullptr : pointer->get();
  }

  Step step_;
  const Context& context_;
  metrics::Counter& passed_;
  metrics::Counter& filtered_;
  metrics::Histogram& seconds_;
  Ages ages_;
};

}  // namespace weir::pipeline
