#pragma once

#include <span>
#include <vector>

#include "record/context.hpp"

namespace weir::pipeline {

inline constexpr metrics::Name age_metric{
    "weir_test_age_seconds", "The time from a test record's src-timestamp to its leaving a component."};

/// The `src-timestamp` of some test records, in whole milliseconds, and how many in a row have it.
using SendTimes = std::vector<std::pair<int64_t, uint32_t>>;

/// Measures, at one component of a test lane, the time since its records were sent. In production it measures
/// the time since each change was made, if it is given a metric for that.
class Ages {
 public:
  Ages(const Lane& lane, const metrics::Scope& metrics, const Clock& clock, metrics::Name of_changes = {});

  SendTimes times_of(std::span<const Row> rows) const;
  void record(const SendTimes& times) const;
  void record(std::span<const Row> rows) const { record(times_of(rows)); }

 private:
  metrics::Scope metrics_;
  metrics::Name name_;
  bool is_production_;
  const Clock& clock_;
};

}  // namespace weir::pipeline
