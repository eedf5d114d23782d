#pragma once

#include "metrics/registry.hpp"

// What a flag step measures, with the labels `flag` and `variant`.

namespace weir::flags {

inline constexpr metrics::Name records_metric{"weir_flag_records_total", "Records that got a variant."};
inline constexpr metrics::Name errors_metric{"weir_flag_errors_total",
                                             "Records that got a variant, and were rejected afterwards."};
inline constexpr metrics::Name latency_metric{
    "weir_flag_latency_seconds", "The time from a record's getting a variant to the delivery of its batch."};

}  // namespace weir::flags
