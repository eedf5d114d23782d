#include "pipeline/ages.hpp"

#include <algorithm>

#include "record/stamps.hpp"

namespace weir::pipeline {

Ages::Ages(const Lane& lane, const metrics::Scope& metrics, const Clock& clock)
    : histogram_(lane.is_production()
                     ? nullptr
                     : &metrics.histogram(
                           {"weir_test_age_seconds",
                            "The time from a test record's src-timestamp to its leaving a component."})),
      clock_(clock) {}

SendTimes Ages::times_of(std::span<const Row> rows) const {
  SendTimes times;
  if (histogram_ == nullptr) return times;
  for (const Row& row : rows) {
    const std::optional<double> stamp = test_time_ms(*row.envelope);
    if (!stamp) continue;
    const auto time_ms = static_cast<int64_t>(std::clamp(*stamp, 0.0, 9e12));
    if (times.empty() || times.back().first != time_ms) times.emplace_back(time_ms, 0);
    ++times.back().second;
  }
  return times;
}

void Ages::record(const SendTimes& times) const {
  if (times.empty()) return;
  const int64_t now_ms = clock_.epoch_ms();
  for (const auto& [time_ms, count] : times)
    histogram_->record(std::chrono::milliseconds(now_ms - time_ms), count);
}

}  // namespace weir::pipeline
