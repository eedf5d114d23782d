#include "verdict/speed.hpp"

#include <gtest/gtest.h>

#include <random>

#include "verdict/statistics.hpp"

namespace weir::verdict {
namespace {

struct Candidate {
  double factor = 1;
  size_t slow_every = 0;
  size_t fail_every = 0;
};

// The machine drifts to three times as slow, and each side's turn has luck of its own.
std::vector<std::string> failures(Candidate candidate, size_t events, unsigned seed) {
  constexpr size_t turn = 1000;
  std::mt19937 random(seed);
  std::lognormal_distribution<double> spread(0, 0.4);
  std::lognormal_distribution<double> luck(0, 0.1);
  SpeedComparison comparison;
  for (size_t first = 0; first < events; first += turn) {
    const double drift = 1e-3 * (1 + (2.0 * static_cast<double>(first) / static_cast<double>(events)));
    const double old_luck = luck(random);
    const double new_luck = luck(random);
    for (size_t i = first; i < first + turn; ++i) {
      const auto every = [&](size_t period) { return period != 0 && i % period == 0; };
      const double factor = candidate.factor * (every(candidate.slow_every) ? 5 : 1);
      comparison.add("", {drift * old_luck * spread(random), false},
                     {drift * new_luck * spread(random) * factor, every(candidate.fail_every)});
    }
    comparison.end_turn();
  }
  Report report;
  comparison.add_to(report, {}, false);
  std::vector<std::string> names;
  names.reserve(report.checks.size());
  for (const Check& check : report.checks) names.push_back(check.name.substr(0, check.name.find(' ')));
  return names;
}

using Names = std::vector<std::string>;

TEST(Speed, AFifthSlowerIsReported) {
  EXPECT_EQ(failures({.factor = 1.2}, 100'000, 1), (Names{"median", "p99", "throughput"}));
}

TEST(Speed, TwentyRunsOfOneVersionReportNothing) {
  for (unsigned seed = 0; seed < 20; ++seed) EXPECT_EQ(failures({}, 100'000, seed), Names{}) << seed;
}

TEST(Speed, TailAndErrorsAreJudgedApartFromTheMedian) {
  EXPECT_EQ(failures({.slow_every = 50}, 100'000, 1), Names{"p99"});
  EXPECT_EQ(failures({.fail_every = 5000}, 100'000, 1), Names{"error_rate"});
}

TEST(Speed, OverallRatesAreToldApartFromTheChangeThatIsJudged) {
  SpeedComparison comparison;
  for (int turn = 0; turn < 100; ++turn) {
    comparison.add("", {1e-3, false}, {turn == 0 ? 101e-3 : 1e-3, false});
    comparison.end_turn();
  }
  Report report;
  comparison.add_to(report, {}, false);
  EXPECT_TRUE(report.summary.contains("1000/s to 500/s overall; turn by turn -4.5%")) << report.summary;
}

TEST(Speed, TooFewTurnsShowNoSlowdown) { EXPECT_EQ(failures({.factor = 3}, 4000, 1), Names{}); }

TEST(Statistics, IntervalsMatchTheTables) {
  EXPECT_NEAR(share_interval(0, 10, 0.95).high, 0.3085, 1e-4);
  EXPECT_NEAR(share_interval(5, 10, 0.95).low, 0.1871, 1e-4);
  PairedRatio ratio;
  for (const double logarithm : {1.0, 2.0, 3.0}) ratio.add(1, std::exp(logarithm));
  EXPECT_NEAR(std::log(ratio.interval(0.95).high), 2 + (4.3027 / std::sqrt(3)), 1e-3);
}

}  // namespace
}  // namespace weir::verdict
