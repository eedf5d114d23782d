#pragma once

#include <cstdint>

namespace weir::verdict {

/// An estimate, and where the truth lies with some confidence, such as 0.999.
struct Interval {
  double estimate;
  double low;
  double high;
};

/// The ratio of two quantities that were measured side by side several times. Whatever affects both alike,
/// such as the machine's load, cancels within each pair.
class PairedRatio {
 public:
  /// Both must be above zero.
  void add(double old_value, double new_value);
  uint64_t pairs() const { return pairs_; }
  /// Student's interval for the mean logarithm of new over old. It needs two pairs.
  Interval interval(double confidence) const;

 private:
  uint64_t pairs_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

/// Clopper and Pearson's exact interval for a share. `trials` must be above zero.
Interval share_interval(uint64_t hits, uint64_t trials, double confidence);

/// Whether chance cannot explain `more` against `fewer`, if each was as likely as the other: the sign test.
bool outnumbers(uint64_t more, uint64_t fewer, double confidence);

}  // namespace weir::verdict
