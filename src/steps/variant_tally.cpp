#include "steps/variant_tally.hpp"

#include "flags/meter.hpp"
#include "record/pass_on.hpp"

namespace weir::steps {
namespace {

constexpr uint16_t no_variant = UINT16_MAX;
constexpr uint64_t longest_gap = 32;

}  // namespace

VariantMeter::VariantMeter(const metrics::Scope& flag_metrics, std::string variant)
    : name(std::move(variant)),
      records(flag_metrics.with("variant", name).counter(flags::records_metric)),
      errors(flag_metrics.with("variant", name).counter(flags::errors_metric)),
      latency(flag_metrics.with("variant", name).histogram(flags::latency_metric)) {}

void VariantTally::remember(const Record& record, size_t variant) {
  const auto offset = [&] { return static_cast<uint64_t>(record.position - stretches_.back().first); };
  if (std::exchange(last_origin_, record.origin) != record.origin ||
      offset() > stretches_.back().variants.size() + longest_gap) [[unlikely]] {
    stretches_.emplace_back(std::string(record.origin->name), record.position);
  }
  std::vector<uint16_t>& variants = stretches_.back().variants;
  while (variants.size() <= offset()) variants.push_back(no_variant);
  variants[offset()] = static_cast<uint16_t>(std::min<size_t>(variant, no_variant));
}

void VariantTally::finish(Ack& ack, const Clock& clock) && {
  for (size_t i = 0; i < counts_.size(); ++i) (*meters_)[i].records.add(counts_[i]);
  if (stretches_.empty()) return;
  ack = Ack([tally = std::move(*this), &clock, started = clock.now(),
             source = std::move(ack)](const Outcome& outcome) mutable {
    tally.conclude(outcome, clock.now() - started);
    pass_on(outcome, source);
  });
}

void VariantTally::conclude(const Outcome& outcome, Duration elapsed) {
  const std::vector<VariantMeter>& meters = *meters_;
  for (size_t i = 0; i < counts_.size(); ++i) {
    if (outcome.settled && counts_[i] > 0) meters[i].latency.record(elapsed, counts_[i]);
  }
  for (const Rejection& rejection : outcome.rejections) {
    for (Stretch& stretch : stretches_) {
      const auto offset = static_cast<uint64_t>(rejection.position - stretch.first);
      if (offset >= stretch.variants.size() || stretch.origin != rejection.origin) continue;
      // Several sinks may reject one record.
      const uint16_t variant = std::exchange(stretch.variants[offset], no_variant);
      if (variant != no_variant) meters[variant].errors.add();
    }
  }
}

}  // namespace weir::steps
