#pragma once

#include <string_view>

#include "record/context.hpp"
#include "record/error_log.hpp"

namespace weir::pipeline {

inline constexpr metrics::Name records_metric{"weir_records_total", "Records, by what became of them."};
inline constexpr metrics::Name bytes_metric{"weir_bytes_total", "Bytes that a source read or a sink wrote."};
inline constexpr metrics::Name lag_metric{"weir_lag_records", "Records waiting at the source."};
inline constexpr metrics::Name step_metric{"weir_step_seconds", "The time that a step took for one batch."};
inline constexpr metrics::Name cpu_metric{"weir_cpu_nanoseconds_total",
                                          "The CPU time that parsing, steps and encoding took."};
inline constexpr metrics::Name latency_metric{"weir_latency_seconds",
                                              "The time from a record's arrival to its delivery at a sink."};

inline constexpr metrics::Name source_wait_metric{"weir_source_wait_seconds",
                                                  "The time from a change's commit to its arrival."};
inline constexpr metrics::Name end_to_end_metric{
    "weir_end_to_end_seconds", "The time from a change's commit to its delivery at a sink."};

/// Values of the `outcome` label.
namespace outcome {
inline constexpr std::string_view received = "received";
inline constexpr std::string_view passed = "passed";
inline constexpr std::string_view delivered = "delivered";
inline constexpr std::string_view filtered = "filtered";
inline constexpr std::string_view dead_lettered = "dead_lettered";
inline constexpr std::string_view returned = "returned";    ///< Rejected to its sender, and not stored.
inline constexpr std::string_view discarded = "discarded";  ///< A test record with nowhere to go.
}  // namespace outcome

inline metrics::Counter& records_counter(const metrics::Scope& scope, std::string_view result) {
  return scope.with("outcome", std::string(result)).counter(records_metric);
}

}  // namespace weir::pipeline
