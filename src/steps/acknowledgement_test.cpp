#include <gtest/gtest.h>

#include <deque>

#include "config/endpoint.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

// What the keyed steps tell their sources, and when.

namespace weir::steps {
namespace {

class NoPositions final : public Positions {
  Result<std::optional<std::string>> load(std::string_view) override { return std::nullopt; }
  Status save(std::string_view, std::string_view) override { return {}; }
};

class KeyedSteps : public testing::Test {
 protected:
  // A batch that has been through the step, and what its source has heard.
  struct Sent {
    Batch batch;
    std::optional<Outcome> outcome;
  };

  ~KeyedSteps() override {
    step_.reset();
    emitted.clear();
    for (Sent& sent : sent_) sent.batch.ack.fail();
  }

  void open(const std::string& yaml) {
    config::Scope scope;
    ASSERT_TRUE(
        config::OptionType<config::StepEntry>::parse(*config::load_yaml({.text = yaml}), scope, entry_));
    step_ = std::get<std::unique_ptr<KeyedStep>>(*entry_.spec->open(context_));
  }

  // Positions count from 1 over all calls.
  Sent& send(std::string_view origin, std::initializer_list<std::string_view> bodies) {
    Sent& sent = sent_.emplace_back();
    Batch& batch = sent.batch;
    batch.ack = Ack([&sent](Outcome outcome) { sent.outcome = std::move(outcome); });
    for (const std::string_view body : bodies) {
      batch.rows.push_back(batch.make_row(*parse_json(body, batch.arena()), body,
                                          batch.add_origin({origin, "offset"}), ++position_));
    }
    step_->apply(batch, {}, emit_);
    if (batch.rows.empty()) batch.ack.settle();
    return sent;
  }

  void flush() { step_->flush(emit_); }
  void revoke(std::string_view origin) { step_->revoke(origin); }

  std::vector<Batch> emitted;

 private:
  std::function<void(Batch)> emit_ = [this](Batch batch) {
    batch.decode(batch);
    emitted.push_back(std::move(batch));
  };
  metrics::Registry metrics_;
  NoPositions positions_;
  Context context_{Clock::system(), metrics::Scope(metrics_), {}, "test", "step",
                   positions_,      Publishing::as_it_goes};
  config::StepEntry entry_;
  std::unique_ptr<KeyedStep> step_;
  std::deque<Sent> sent_;
  int64_t position_ = 0;
};

TEST_F(KeyedSteps, DuplicateWaitsForEveryOriginal) {
  open("dedupe: .");
  Sent& first = send("a", {"1"});
  Sent& second = send("a", {"2"});
  const Sent& duplicates = send("b", {"1", "2"});
  first.batch.ack.settle();
  EXPECT_FALSE(duplicates.outcome);
  EXPECT_TRUE(send("b", {"1"}).outcome->settled);
  second.batch.ack.settle();
  ASSERT_TRUE(duplicates.outcome);
  EXPECT_TRUE(duplicates.outcome->settled);
}

TEST_F(KeyedSteps, DuplicateFailsWithItsOriginalAndTheKeyIsForgotten) {
  open("dedupe: .");
  Sent& original = send("a", {"1"});
  const Sent& duplicate = send("b", {"1"});
  original.batch.ack.fail();
  ASSERT_TRUE(duplicate.outcome);
  EXPECT_FALSE(duplicate.outcome->settled);
  EXPECT_EQ(send("b", {"1"}).batch.rows.size(), 1);
}

TEST_F(KeyedSteps, DuplicateIsToldOfItsOriginalsRejection) {
  open("dedupe: .");
  Sent& originals = send("a", {"1", "2"});
  const Sent& duplicates = send("b", {"1", "2"});
  originals.batch.ack.report({.origin = "a", .position = 2, .reason = "why"});
  originals.batch.ack.settle();
  ASSERT_TRUE(duplicates.outcome);
  ASSERT_EQ(duplicates.outcome->rejections.size(), 1);
  const Rejection& told = duplicates.outcome->rejections.front();
  EXPECT_EQ(std::tie(told.origin, told.position, told.reason), std::make_tuple("b", 4, "why"));

  const Sent& again = send("b", {"1", "2"});
  ASSERT_EQ(again.batch.rows.size(), 1);
  EXPECT_EQ(to_json(again.batch.rows.front().body), "2");
}

TEST_F(KeyedSteps, RevokeForgetsOnlyThatOriginsUndeliveredKeys) {
  open("dedupe: .");
  send("a", {"1"}).batch.ack.settle();
  send("a", {"2"});
  send("b", {"3"});
  revoke("a");
  const Sent& again = send("a", {"1", "2", "3"});
  ASSERT_EQ(again.batch.rows.size(), 1);
  EXPECT_EQ(to_json(again.batch.rows.front().body), "2");
}

TEST_F(KeyedSteps, BatchIsAcknowledgedOnlyAfterAllItsWindows) {
  open("window: {key: ., count: 2}");
  const Sent& first = send("a", {"1", "2"});
  const Sent& second = send("a", {"1"});
  EXPECT_FALSE(second.outcome);
  emitted.at(0).ack.settle();
  EXPECT_TRUE(second.outcome && second.outcome->settled);
  EXPECT_FALSE(first.outcome);
  flush();
  emitted.at(1).ack.fail();
  EXPECT_TRUE(first.outcome && !first.outcome->settled);
}

TEST_F(KeyedSteps, RejectedWindowIsReportedForEachOfItsRecords) {
  open("window: {key: ., count: 9}");
  const Sent& first = send("a", {"1", "2"});
  const Sent& second = send("b", {"1"});
  const Sent& third = send("c", {"2"});
  flush();
  emitted.at(0).ack.report({.origin = "a", .position = 2});
  emitted.at(0).ack.settle();
  ASSERT_TRUE(first.outcome && second.outcome && third.outcome);
  EXPECT_EQ(first.outcome->rejections.at(0).position, 2);
  EXPECT_TRUE(second.outcome->rejections.empty());
  EXPECT_EQ(third.outcome->rejections.at(0).position, 4);
}

TEST_F(KeyedSteps, RevokeTakesOneOriginOutOfSharedWindows) {
  open("window: {key: .k, count: 9}");
  const Sent& revoked = send("a", {R"({"k":1,"n":1})", R"({"k":2})"});
  const Sent& other = send("b", {R"({"k":1,"n":2})"});
  send("a", {R"({"k":1,"n":3})"});
  revoke("a");
  EXPECT_TRUE(revoked.outcome && !revoked.outcome->settled);
  flush();
  ASSERT_EQ(emitted.at(0).rows.size(), 1);
  EXPECT_EQ(to_json(emitted[0].rows[0].body), R"([{"k":1,"n":2}])");
  emitted[0].ack.settle();
  EXPECT_TRUE(other.outcome && other.outcome->settled);
}

}  // namespace
}  // namespace weir::steps
