#include "record/ack.hpp"

#include <gtest/gtest.h>

#include "record/position_tracker.hpp"

namespace weir {
namespace {

Ack noting(std::optional<Outcome>& heard) {
  return Ack([&heard](Outcome outcome) { heard = std::move(outcome); });
}

TEST(Ack, DestroyedUnsettledIsAFailure) {
  std::optional<Outcome> heard;
  noting(heard);
  ASSERT_TRUE(heard);
  EXPECT_FALSE(heard.value_or(Outcome()).settled);
}

TEST(Ack, WaitsForEveryShareAndFailsWithAny) {
  std::optional<Outcome> heard;
  Ack first = noting(heard);
  Ack second = first.share();
  first.settle();
  EXPECT_FALSE(heard);
  second = Ack();
  EXPECT_FALSE(heard.value_or(Outcome()).settled);
}

TEST(Ack, MergedAnswersEverySourceWithTheRejections) {
  std::optional<Outcome> one;
  std::optional<Outcome> other;
  Ack merged = noting(one);
  merged.merge(noting(other));
  merged.report({.origin = "a.jsonl", .position = 7});
  merged.settle();
  for (const auto& heard : {one, other}) {
    const Outcome outcome = heard.value_or(Outcome{.settled = false});
    ASSERT_TRUE(outcome.settled);
    EXPECT_EQ(outcome.rejections.at(0).position, 7);
  }
}

TEST(PositionTracker, NeverPassesAnUnsettledOrFailedBatch) {
  PositionTracker tracker;
  std::vector<Ack> acks;
  for (const int64_t position : {10, 20, 30, 40}) acks.push_back(tracker.track(position));
  acks[1].settle();
  EXPECT_EQ(tracker.position(), std::nullopt);
  acks[0].settle();
  EXPECT_EQ(tracker.position(), 20);
  acks[2].fail();
  acks[3].settle();
  EXPECT_EQ(tracker.position(), 20);
  EXPECT_TRUE(tracker.idle());
}

}  // namespace
}  // namespace weir
