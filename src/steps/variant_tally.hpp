#pragma once

#include <memory>
#include <string>
#include <vector>

#include "record/batch.hpp"
#include "record/context.hpp"

namespace weir::steps {

struct VariantMeter {
  VariantMeter(const metrics::Scope& flag_metrics, std::string variant);

  std::string name;
  metrics::Counter& records;
  metrics::Counter& errors;
  metrics::Histogram& latency;
};

/// Which variant each record of one batch got, in two bytes each, so that what becomes of the records can be
/// put down to their variants when the batch itself is gone.
class VariantTally {
 public:
  using Meters = std::shared_ptr<const std::vector<VariantMeter>>;

  /// Only with `follows` are errors and latency measured.
  VariantTally(Meters meters, bool follows)
      : meters_(std::move(meters)), counts_(meters_->size()), follows_(follows) {}

  /// `variant` is an index of the meters.
  void add(const Record& record, size_t variant) {
    ++counts_[variant];
    if (follows_) remember(record, variant);
  }

  /// Counts the records, and from here on stands in front of `ack`.
  void finish(Ack& ack, const Clock& clock) &&;

 private:
  // Records of one origin whose positions are close together.
  struct Stretch {
    std::string origin;
    int64_t first = 0;
    std::vector<uint16_t> variants;
  };

  void remember(const Record& record, size_t variant);
  void conclude(const Outcome& outcome, Duration elapsed);

  Meters meters_;
  std::vector<uint64_t> counts_;
  bool follows_;
  const Origin* last_origin_ = nullptr;
  std::vector<Stretch> stretches_;
};

}  // namespace weir::steps
