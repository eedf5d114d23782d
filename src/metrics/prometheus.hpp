#pragma once

#include <string>
#include <string_view>

#include "metrics/registry.hpp"

namespace weir::metrics {

inline constexpr std::string_view prometheus_content_type = "text/plain; version=0.0.4; charset=utf-8";

/// Prometheus's text format. Histograms are in seconds, and all have the same buckets so that they add up.
std::string to_prometheus(const Snapshot& snapshot);

}  // namespace weir::metrics
