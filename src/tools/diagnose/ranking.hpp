#pragma once

#include "tools/diagnose/diagnosis.hpp"
#include "tools/diagnose/host_metrics.hpp"
#include "tools/diagnose/suspects.hpp"

namespace weir::tools::diagnose {

/// What the numbers in a window stand for.
struct Knowledge {
  const Settings& settings;
  const Catalog& catalog;
  const Paths& paths;
  const HostMetrics& metrics;
};

/// Weighs the suspects of `windows` against each other and the hosts' metrics. It leaves the horizon unset.
Diagnosis rank(std::span<const Window* const> windows, const Knowledge& knowledge);

}  // namespace weir::tools::diagnose
