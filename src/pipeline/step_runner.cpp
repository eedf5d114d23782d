#include "pipeline/step_runner.hpp"

namespace weir::pipeline {
namespace {

// The rows that came of one record stand together.
size_t records_in(std::span<const Row> rows) {
  size_t count = 0;
  const Record* previous = nullptr;
  for (const Row& row : rows) count += std::exchange(previous, row.record) != row.record ? 1 : 0;
  return count;
}

}  // namespace

StepRunner::StepRunner(Step step, const Context& context)
    : step_(std::move(step)),
      context_(context),
      passed_(records_counter(context.metrics, outcome::passed)),
      filtered_(records_counter(context.metrics, outcome::filtered)),
      seconds_(context.metrics.histogram(step_metric)),
      ages_(context.lane, context.metrics, context.clock) {}

StepRunner::Entry StepRunner::enter(Batch& batch) const {
  // What a keyed step holds back has not vanished.
  ChangeDetour detour = keyed() == nullptr ? ChangeDetour(batch) : ChangeDetour();
  return {context_.clock.now(), records_in(batch.rows), batch.refusals.size(), std::move(detour)};
}

void StepRunner::leave(const Entry& entry, Batch& batch) const {
  seconds_.record(context_.clock.now() - entry.time);
  passed_.add(batch.rows.size());
  ages_.record(batch.rows);
  const std::span refused = std::span(batch.refusals).subspan(entry.refusals);
  for (Refusal& refusal : refused) refusal.component = context_.component;
  const size_t absorbed = keyed() != nullptr ? keyed()->take_absorbed() : 0;
  const size_t accounted = records_in(batch.rows) + records_in(batch.postponed) + refused.size() + absorbed;
  if (entry.records > accounted) filtered_.add(entry.records - accounted);
  entry.detour.rejoin(batch, refused);
}

void StepRunner::emitted(Batch& batch) const {
  passed_.add(batch.rows.size());
  ages_.record(batch.rows);
  for (Refusal& refusal : batch.refusals) refusal.component = context_.component;
}

}  // namespace weir::pipeline
