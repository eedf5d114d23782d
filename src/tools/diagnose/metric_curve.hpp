#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace weir::tools::diagnose {

/// How a figure that speaks for a cause went over time, for a chart.
struct MetricCurve {
  std::string name;
  bool per_second = false;
  std::optional<double> usual;
  std::vector<std::pair<int64_t, double>> points;  ///< Epoch microseconds and values, in order.

  /// Joins neighbours until few enough are left for a report. The lower or the higher of two stays.
  void thin(bool keep_lower) {
    constexpr size_t most_points = 240;
    while (points.size() > most_points) {
      for (size_t i = 0; i < points.size(); i += 2) {
        const bool second = i + 1 < points.size() && (points[i + 1].second < points[i].second) == keep_lower;
        points[i / 2] = points[second ? i + 1 : i];
      }
      points.resize((points.size() + 1) / 2);
    }
  }
};

}  // namespace weir::tools::diagnose
