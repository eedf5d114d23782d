#pragma once

#include <atomic>
#include <cstdint>
#include <map>

#include "base/clock.hpp"

struct hdr_histogram;

namespace weir::metrics {

/// A histogram's contents at one moment. Unlike percentiles, these can be added up.
struct Distribution {
  /// How many samples were at most each bound, in microseconds, and above the bound before it.
  std::map<int64_t, uint64_t> counts;
  double sum_seconds = 0;

  void merge(const Distribution& other);
  uint64_t count() const;
  /// `share` is between 0 and 1. Zero if there are no samples.
  Duration percentile(double share) const;
};

/// Durations from a microsecond to a day, to two significant digits. Any thread may record.
class Histogram {
 public:
  Histogram();
  Histogram(const Histogram&) = delete;
  Histogram& operator=(const Histogram&) = delete;
  ~Histogram();

  void record(Duration duration, uint64_t times = 1);
  Distribution distribution() const;

 private:
  hdr_histogram* counts_ = nullptr;
  std::atomic<uint64_t> sum_us_ = 0;
};

}  // namespace weir::metrics
