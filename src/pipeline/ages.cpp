#include "pipeline/ages.hpp"

#include <algorithm>

#include "record/stamps.hpp"

namespace weir::pipeline {
namespace {

std::optional<double> change_time_ms(const Envelope& envelope) {
  return envelope.event_time_ms.transform([](int64_t time_ms) { return static_cast<double>(time_ms); });
}

}  // namespace

Ages::Ages(const Lane& lane, const metrics::Scope& metrics, const Clock& clock, metrics::Name of_changes)
    : metrics_(metrics),
      name_(lane.is_production() ? of_changes : age_metric),
      is_production_(lane.is_production()),
      clock_(clock) {}

SendTimes Ages::times_of(std::span<const Row> rows) const {
  SendTimes times;
  if (is_production_ && (name_.name.empty() || rows.empty() || !rows.front().envelope->version)) return times;
  for (const Row& row : rows) {
    const std::optional<double> stamp =
        is_production_ ? change_time_ms(*row.envelope) : test_time_ms(*row.envelope);
    if (!stamp) continue;
    const auto time_ms = static_cast<int64_t>(std::clamp(*stamp, 0.0, 9e12));
    if (times.empty() || times.back().first != time_ms) times.emplace_back(time_ms, 0);
    ++times.back().second;
  }
  return times;
}

void Ages::record(const SendTimes& times) const {
  if (times.empty()) return;
  metrics::Histogram& histogram = metrics_.histogram(name_);
  const int64_t now_ms = clock_.epoch_ms();
  for (const auto& [time_ms, count] : times)
    histogram.record(std::chrono::milliseconds(now_ms - time_ms), count);
}

}  // namespace weir::pipeline
