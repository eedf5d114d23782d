#include "metrics/histogram.hpp"

#include <hdr/hdr_histogram.h>

#include <algorithm>
#include <cmath>
#include <new>

namespace weir::metrics {
namespace {

constexpr int64_t longest_us = int64_t{86400} * 1'000'000;

}  // namespace

void Distribution::merge(const Distribution& other) {
  for (const auto& [bound, samples] : other.counts) counts[bound] += samples;
  sum_seconds += other.sum_seconds;
}

uint64_t Distribution::count() const {
  uint64_t total = 0;
  for (const auto& [bound, samples] : counts) total += samples;
  return total;
}

Duration Distribution::percentile(double share) const {
  const double rank = std::ceil(share * static_cast<double>(count()));
  uint64_t seen = 0;
  for (const auto& [bound, samples] : counts) {
    seen += samples;
    if (static_cast<double>(seen) >= rank) return std::chrono::microseconds(bound);
  }
  return Duration::zero();
}

Histogram::Histogram() {
  if (hdr_init(1, longest_us, 2, &counts_) != 0) throw std::bad_alloc();
}

Histogram::~Histogram() { hdr_close(counts_); }

void Histogram::record(Duration duration, uint64_t times) {
  const int64_t us =
      std::clamp<int64_t>(std::chrono::ceil<std::chrono::microseconds>(duration).count(), 0, longest_us);
  hdr_record_values_atomic(counts_, us, static_cast<int64_t>(times));
  sum_us_.fetch_add(us * times, std::memory_order_relaxed);
}

Distribution Histogram::distribution() const {
  Distribution result{.sum_seconds = static_cast<double>(sum_us_) / 1e6};
  for (int32_t i = 0; i < counts_->counts_len; ++i) {
    const int64_t samples = std::atomic_ref(counts_->counts[i]).load(std::memory_order_relaxed);
    if (samples == 0) continue;
    result.counts[hdr_next_non_equivalent_value(counts_, hdr_value_at_index(counts_, i)) - 1] = samples;
  }
  return result;
}

}  // namespace weir::metrics
