#include <gtest/gtest.h>

#include <algorithm>
#include <ranges>

#include "pipeline/fakes_test.hpp"

namespace weir::pipeline::fakes {
namespace {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

Numbers numbers(int64_t count) { return std::views::iota(int64_t{0}, count) | std::ranges::to<Numbers>(); }

void send_batches(Rig& rig, int64_t batches, int64_t rows) {
  rig.source->script = [&rig, batches, rows](Inlet& inlet, const std::stop_token& stop) {
    for (int64_t i = 0; i < batches && !stop.stop_requested();) {
      if (inlet.wait_for_room(1s)) inlet.push(batch_of(rows * i++, rows, rig.ack()));
    }
    return Status();
  };
}

size_t settled(Rig& rig) { return std::ranges::count_if(rig.outcomes.get(), &Outcome::settled); }

Status block(std::span<Message* const>, const std::stop_token& cancel) {
  sleep_for(1h, cancel);
  return unavailable("cancelled");
}

void refuse_all(Batch& batch) {
  for (const Row& row : std::exchange(batch.rows, {})) batch.refuse(row, "no good");
}

TEST(Runtime, RunsAPureStepOnSeveralCoresAndRestoresTheOrder) {
  Rig rig;
  Watched<int> later_batches;
  send_batches(rig, 50, 10);
  rig.add_pure([&](Batch& batch) {
    if (batch.rows.front().body.as_integer() == 0) {
      EXPECT_TRUE(later_batches.wait([](int count) { return count >= 3; }));
    } else {
      later_batches.change([](int& count) { ++count; });
    }
  });
  ASSERT_TRUE(rig.start().wait());
  EXPECT_EQ(rig.sink->production.get().committed, numbers(500));
  EXPECT_EQ(settled(rig), 50U);
}

TEST(Runtime, AWaitingStepHoldsNoWorkerAndMayAnswerOutOfOrder) {
  struct AnswersBackwards final : WaitingStep {
    void apply(Batch&, Resume resume) override {
      const std::scoped_lock lock(mutex);
      waiting.push_back(std::move(resume));
      if (waiting.size() < 20) return;  // five times the workers
      for (Resume& one : waiting | std::views::reverse) one([](Batch& batch) { batch.rows.pop_back(); });
    }
    std::mutex mutex;
    std::vector<Resume> waiting;
  };
  Rig rig;
  send_batches(rig, 20, 2);
  rig.add_step([] { return std::make_unique<AnswersBackwards>(); });
  ASSERT_TRUE(rig.start().wait());
  EXPECT_EQ(rig.sink->production.get().committed,
            numbers(40) | std::views::stride(2) | std::ranges::to<Numbers>());
  EXPECT_EQ(rig.count("filtered"), 20U);
}

TEST(Runtime, AKeyedStepHoldsAcknowledgementsButNotTheBudget) {
  Rig rig;
  rig.definition.buffer = {100'000};  // about three batches
  rig.source->endless = true;
  send_batches(rig, 200, 5);
  rig.add_step([] { return std::make_unique<Sum>(1h); });
  Pipeline& pipeline = rig.start();
  while (rig.count("received") < 1000) std::this_thread::sleep_for(1ms);
  EXPECT_TRUE(rig.outcomes.get().empty());

  pipeline.drain();
  ASSERT_TRUE(pipeline.wait());
  EXPECT_EQ(rig.sink->production.get().committed, Numbers{499'500});
  EXPECT_EQ(settled(rig), 200U);
}

TEST(Runtime, AKeyedStepsTimerFiresWithNoFurtherInput) {
  Rig rig;
  rig.source->endless = true;
  send_batches(rig, 1, 4);
  rig.add_step([] { return std::make_unique<Sum>(5ms); });
  rig.add_step([] { return std::make_unique<Sum>(5ms); });
  rig.start();
  ASSERT_TRUE(rig.outcomes.wait([](const auto& all) { return !all.empty(); }));
  EXPECT_EQ(rig.sink->production.get().committed, Numbers{6});
  EXPECT_EQ(settled(rig), 1U);
}

TEST(Runtime, ARevokedOriginsStateIsDroppedUnacknowledged) {
  Rig rig;
  rig.source->script = [&](Inlet& inlet, const std::stop_token&) {
    inlet.push(batch_of(100, 1, rig.ack()));
    inlet.revoke("fake");
    inlet.push(batch_of(7, 1, rig.ack()));
    return Status();
  };
  rig.add_step([] { return std::make_unique<Sum>(1h); });
  ASSERT_TRUE(rig.start().wait());
  EXPECT_EQ(rig.sink->production.get().committed, Numbers{7});
  EXPECT_EQ(settled(rig), 1U);
}

TEST(Runtime, AUnitIsAcknowledgedOnlyOnceCommittedAndAbortedIfInterrupted) {
  for (const bool interrupted : {false, true}) {
    Rig rig;
    rig.sink->one_unit = true;
    rig.source->script = [&](Inlet& inlet, const std::stop_token&) {
      inlet.push(batch_of(0, 3, rig.ack()));
      EXPECT_TRUE(rig.sink->production.wait([](const Store& store) { return store.largest_write == 3; }));
      EXPECT_TRUE(rig.outcomes.get().empty());
      if (interrupted) rig.pipeline->drain();
      return Status();
    };
    EXPECT_EQ(rig.start().wait().has_value(), !interrupted);
    EXPECT_EQ(rig.sink->production.get().committed, numbers(interrupted ? 0 : 3));
    EXPECT_EQ(rig.sink->production.get().aborted, interrupted ? 3U : 0U);
    EXPECT_EQ(settled(rig), interrupted ? 0U : 1U);
  }
}

TEST(Runtime, RetriesOnlyWhatIsStillPendingAndDeadLettersWhatIsRefused) {
  Rig rig;
  send_batches(rig, 1, 4);
  int attempts = 0;
  rig.sink->before_write = [&](std::span<Message* const> messages, const std::stop_token&) -> Status {
    if (++attempts == 1) messages.front()->state = Message::State::written;
    if (attempts == 2) messages.front()->refuse("too odd");
    return attempts < 3 ? unavailable("down") : Status();
  };
  ASSERT_TRUE(rig.start().wait());
  EXPECT_EQ(rig.sink->production.get().committed, (Numbers{0, 2, 3}));
  EXPECT_EQ(rig.letters.get(), Texts{"production sink 1"});
  const Outcome outcome = rig.outcomes.get().at(0);
  EXPECT_TRUE(outcome.settled);
  EXPECT_EQ(outcome.rejections.at(0).position, 1);
  EXPECT_EQ(outcome.rejections.at(0).reason, "too odd");
}

TEST(Runtime, ABlockedSinkHoldsBackTheSourceAndNothingIsAcknowledged) {
  Rig rig;
  const auto healthy = std::make_shared<MemorySink>();
  rig.definition.sinks.push_back({healthy, "healthy"});
  rig.definition.buffer = {size_t{1} << 20};
  rig.sink->before_write = block;
  int64_t pushed = 0;
  rig.source->script = [&](Inlet& inlet, const std::stop_token&) {
    while (pushed < 10'000 && inlet.wait_for_room(200ms)) inlet.push(batch_of(pushed++, 1, rig.ack()));
    rig.pipeline->abandon();
    return Status();
  };
  EXPECT_FALSE(rig.start().wait());
  EXPECT_LT(pushed, 50);
  EXPECT_FALSE(healthy->production.get().committed.empty());
  EXPECT_EQ(rig.outcomes.get().size(), static_cast<size_t>(pushed));
  EXPECT_EQ(settled(rig), 0U);
}

TEST(Runtime, PostponedRowsFollowInOrderAndWaitForRoom) {
  Rig rig;
  rig.definition.buffer = {size_t{1} << 20};
  send_batches(rig, 4, 100);
  std::atomic<int> alive = 0;
  std::atomic<int> most_alive = 0;
  rig.add_pure([&](Batch& batch) {
    batch.postponed.assign(batch.rows.begin() + 1, batch.rows.end());
    batch.rows.resize(1);
    batch.keep_alive(nullptr, size_t{1} << 20);
    most_alive = std::max(most_alive.load(), ++alive);
  });
  rig.sink->before_write = [&](std::span<Message* const> messages, const std::stop_token&) {
    std::this_thread::sleep_for(200us);
    alive -= static_cast<int>(messages.size());
    return Status();
  };
  ASSERT_TRUE(rig.start().wait());
  EXPECT_EQ(rig.sink->production.get().committed, numbers(400));
  EXPECT_LT(most_alive, 20);
  EXPECT_EQ(rig.count("received"), 400U);
  EXPECT_EQ(rig.count("filtered"), 0U);
}

TEST(Runtime, WritesKeepToTheBatchSizeAndUseEveryConnection) {
  Rig rig;
  send_batches(rig, 3, 100);
  rig.sink->limits = {.batch_size = 7, .in_flight = 3};
  Watched<int> writes;
  rig.sink->before_write = [&](std::span<Message* const>, const std::stop_token&) {
    writes.change([](int& count) { ++count; });
    EXPECT_TRUE(writes.wait([](int count) { return count >= 3; }));
    return Status();
  };
  ASSERT_TRUE(rig.start().wait());
  Store store = rig.sink->production.get();
  std::ranges::sort(store.committed);
  EXPECT_EQ(store.committed, numbers(300));
  EXPECT_EQ(store.largest_write, 7U);
}

TEST(Runtime, ALaneStopsWhenNearlyEverythingFails) {
  for (const size_t good_in_100 : {9U, 10U}) {
    Rig rig;
    send_batches(rig, 50, 100);
    rig.add_pure([&](Batch& batch) {
      for (const Row& row : batch.rows | std::views::drop(good_in_100)) batch.refuse(row, "no good");
      batch.rows.resize(good_in_100);
    });
    const Status status = rig.start().wait();
    ASSERT_EQ(status.has_value(), good_in_100 == 10);
    if (status) continue;
    EXPECT_TRUE(status.error().message.contains("over 90% of the last 1,000 records failed"));
    EXPECT_TRUE(status.error().message.contains("no good"));
    EXPECT_LT(rig.letters.get().size(), 1000U);
    EXPECT_LT(settled(rig), 10U);
  }
}

TEST(Runtime, ASourceThatAnswersSendersNeverStopsAndStopsStoring) {
  Rig rig;
  rig.source->answers = true;
  send_batches(rig, 50, 100);
  rig.add_pure(refuse_all);
  ASSERT_TRUE(rig.start().wait());
  EXPECT_EQ(rig.letters.get().size(), 900U);
  EXPECT_EQ(rig.count("returned"), 4100U);
  EXPECT_EQ(rig.outcomes.get().back().rejections.size(), 100U);
}

// Sends 1 in production, 2 and 3 in the open run, and 4 in a run that is not open, all in one batch.
void send_mixed_batch(Rig& rig) {
  static constexpr std::array open{Header{"Load-Test-Id", "open"}};
  static constexpr std::array closed{Header{"load-test-id", std::nullopt}};
  static constexpr Envelope in_open{.headers = open};
  static constexpr Envelope in_closed{.headers = closed};
  rig.open_run("open");
  rig.source->script = [&rig](Inlet& inlet, const std::stop_token&) {
    rig.await_lane(inlet, "open");
    Batch batch = batch_of(1, 4, rig.ack());
    batch.rows[1].envelope = batch.rows[2].envelope = &in_open;
    batch.rows[3].envelope = &in_closed;
    inlet.push(std::move(batch));
    return Status();
  };
}

TEST(Lanes, HaveTheirOwnStateAndSinks) {
  Rig rig;
  send_mixed_batch(rig);
  rig.sink->has_twin = true;
  rig.add_step([] { return std::make_unique<Sum>(1h); });
  ASSERT_TRUE(rig.start().wait());
  EXPECT_EQ(rig.sink->production.get().committed, Numbers{1});
  EXPECT_EQ(rig.sink->twin.get().committed, Numbers{5});
  EXPECT_EQ(rig.count("discarded", "test"), 1U);
}

TEST(Lanes, ASinkWithNoTwinGetsNoTestRecords) {
  Rig rig;
  send_mixed_batch(rig);
  ASSERT_TRUE(rig.start().wait());
  EXPECT_EQ(rig.sink->production.get().committed, Numbers{1});
  EXPECT_EQ(rig.count("discarded", "test"), 3U);
}

TEST(Lanes, DeadLettersKeepTheirLane) {
  Rig rig;
  send_mixed_batch(rig);
  rig.add_pure(refuse_all);
  ASSERT_TRUE(rig.start().wait());
  Texts letters = rig.letters.get();
  std::ranges::sort(letters);
  EXPECT_EQ(letters, (Texts{"production step-0 1", "test step-0 2", "test step-0 3"}));
}

TEST(Lanes, AStuckTwinDoesNotHoldProductionsPosition) {
  Rig rig;
  send_mixed_batch(rig);
  rig.source->endless = true;
  rig.sink->has_twin = true;
  rig.sink->before_write = [](std::span<Message* const> messages, const std::stop_token& cancel) {
    return messages.front()->row->envelope->headers.empty() ? Status() : block(messages, cancel);
  };
  rig.start();
  ASSERT_TRUE(rig.outcomes.wait([](const auto& all) { return !all.empty(); }));
  EXPECT_EQ(settled(rig), 1U);
}

TEST(Lanes, TheKillSwitchBreaksOffAFanOutAndProductionGoesOn) {
  Rig rig;
  rig.open_run("open");
  rig.sink->has_twin = true;
  rig.add_pure([](Batch& batch) {
    if (!batch.lane.is_production()) batch.postponed = batch.rows;  // without end
  });
  rig.source->script = [&](Inlet& inlet, const std::stop_token&) -> Status {
    rig.await_lane(inlet, "open");
    Batch test = batch_of(9, 1);
    test.lane = Lane::test("open");
    inlet.push(std::move(test));
    EXPECT_TRUE(rig.sink->twin.wait([](const Store& store) { return store.committed.size() > 10; }));

    WEIR_TRY(state::end_run(*rig.store, "open", state::Run::State::killed));
    EXPECT_EQ(WEIR_TRY(state::await_stop(*rig.store, "open", 30s)).at(0).state,
              state::Participant::State::stopped);
    const size_t at_the_kill = rig.sink->twin.get().committed.size();
    EXPECT_FALSE(inlet.admits(Lane::test("open"), 1));
    inlet.push(batch_of(1, 1));
    EXPECT_TRUE(rig.sink->production.wait([](const Store& store) { return !store.committed.empty(); }));
    EXPECT_EQ(rig.sink->twin.get().committed.size(), at_the_kill);
    return {};
  };
  ASSERT_TRUE(rig.start().wait());
  EXPECT_EQ(rig.sink->production.get().committed, Numbers{1});
}

TEST(Lanes, AHeaderThatAppearsOnTheWayStillKeepsARecordOutOfProduction) {
  static constexpr std::array headers{Header{"load-test-id", "late"}};
  static constexpr Envelope marked{.headers = headers};
  Rig rig;
  send_batches(rig, 1, 2);
  rig.add_pure([](Batch& batch) { batch.rows[1].envelope = &marked; });
  ASSERT_TRUE(rig.start().wait());
  EXPECT_EQ(rig.sink->production.get().committed, Numbers{0});
}

}  // namespace
}  // namespace weir::pipeline::fakes
