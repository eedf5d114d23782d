#include "metrics/registry.hpp"

#include <gtest/gtest.h>

namespace weir::metrics {
namespace {

using namespace std::chrono_literals;

TEST(Snapshots, OfTwoProcessesMergeIntoTheTrueTail) {
  constexpr Name latency{"latency", ""};
  constexpr Name records{"records", ""};
  Registry fast;
  Registry stalled;
  Scope(fast).histogram(latency).record(200us, 980);
  Scope(stalled).histogram(latency).record(1400ms, 20);
  Scope(fast).with("lane", "a").counter(records).add(3);
  Scope(stalled).with("lane", "a").counter(records).add(4);
  Scope(stalled).with("lane", "b").counter(records).add(5);

  Snapshot both = fast.snapshot();
  merge(both, stalled.snapshot());

  const auto& merged = std::get<Distribution>(both.front().value);
  EXPECT_EQ(merged.count(), 1000U);
  EXPECT_NEAR(to_seconds(merged.percentile(0.5)), 0.0002, 0.000002);
  EXPECT_NEAR(to_seconds(merged.percentile(0.99)), 1.4, 0.014);
  EXPECT_EQ(total(both, "records", {{"lane", "a"}}), 7U);
  EXPECT_EQ(total(both, "records", {}), 12U);
}

}  // namespace
}  // namespace weir::metrics
