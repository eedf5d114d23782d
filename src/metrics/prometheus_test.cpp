#include "metrics/prometheus.hpp"

#include <gtest/gtest.h>

namespace weir::metrics {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""h;

TEST(Prometheus, DescribesEachFamilyOnceAndEscapesLabels) {
  Registry registry;
  const Scope scope(registry);
  scope.with("pipeline", "a\"b\\c\nd").counter({"records_total", "Records."}).add(3);
  scope.with("pipeline", "z").counter({"records_total", "Records."}).add(4);
  scope.gauge({"lag", "Waiting \"records\"."}).set(-2);
  EXPECT_EQ(to_prometheus(registry.snapshot()), R"(# HELP lag Waiting "records".
# TYPE lag gauge
lag -2
# HELP records_total Records.
# TYPE records_total counter
records_total{pipeline="a\"b\\c\nd"} 3
records_total{pipeline="z"} 4
)");
}

TEST(Prometheus, BucketsAreCumulativeAndInSeconds) {
  Registry registry;
  Histogram& histogram = Scope(registry).histogram({"wait_seconds", "Waits."});
  histogram.record(2ms, 2);
  histogram.record(1h);
  const std::string text = to_prometheus(registry.snapshot());
  for (const char* line :
       {"_bucket{le=\"0.001\"} 0\n", "_bucket{le=\"0.0025\"} 2\n", "_bucket{le=\"300\"} 2\n",
        "_bucket{le=\"+Inf\"} 3\n", "_sum 3600.004\n", "_count 3\n"}) {
    EXPECT_TRUE(text.contains(line)) << line << text;
  }
}

}  // namespace
}  // namespace weir::metrics
