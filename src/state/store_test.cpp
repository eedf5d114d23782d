#include "state/store.hpp"

#include <gtest/gtest.h>

#include <semaphore>

#include "state/changes.hpp"
#include "state/dead_letters.hpp"
#include "state/lease.hpp"
#include "state/positions.hpp"

namespace weir::state {
namespace {

namespace fs = std::filesystem;

// tests/test_state.py runs these on PostgreSQL too, by naming an empty database in WEIR_TEST_STATE.
class StoreTest : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  std::unique_ptr<Store> open() const {
    const char* named = secure_getenv("WEIR_TEST_STATE");
    return Store::open(named != nullptr ? named : (folder_ / "state.db").string()).value();
  }

  fs::path folder_ = fs::temp_directory_path() / fmt::format("weir-state-{}", ::getpid());
  std::unique_ptr<Store> store_ = open();
};

TEST_F(StoreTest, ManyMigrateAtOnce) {
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const Result<int64_t> id = last_dead_letter_id(*open());
      EXPECT_TRUE(id) << id.error().message;
    });
  }
}

TEST_F(StoreTest, FindsDeadLettersByPipelineComponentAndId) {
  std::vector<StoredDeadLetter> letters(450, {.pipeline = "a", .component = "map", .document = "{}"});
  letters[449] = {.pipeline = "b'", .run = "r", .component = "sink", .document = "[1]"};
  ASSERT_TRUE(add_dead_letters(*store_, letters));
  const int64_t last = last_dead_letter_id(*store_).value();

  EXPECT_EQ(find_dead_letters(*store_, {.pipeline = "a"})->size(), 449);
  EXPECT_EQ(find_dead_letters(*store_, {.limit = 7})->size(), 7);
  EXPECT_EQ(find_dead_letters(*store_, {.after_id = last - 5, .up_to_id = last - 2})->size(), 3);
  const StoredDeadLetter found = find_dead_letters(*store_, {.component = "sink"})->at(0);
  EXPECT_EQ(std::tie(found.id, found.pipeline, found.run, found.document),
            std::tuple(last, "b'", "r", "[1]"));

  ASSERT_TRUE(remove_dead_letters(*store_, std::array{last}));
  EXPECT_EQ(last_dead_letter_id(*store_), last - 1);
  ASSERT_TRUE(add_dead_letters(*store_, std::span(letters).first(1)));
  EXPECT_GT(last_dead_letter_id(*store_).value(), last);
}

TEST_F(StoreTest, BoundsAPageInBytes) {
  const std::vector<StoredDeadLetter> letters(4, {.pipeline = "big", .document = std::string(5 << 20, '1')});
  ASSERT_TRUE(add_dead_letters(*store_, letters));
  EXPECT_EQ(find_dead_letters(*store_, {.pipeline = "big"})->size(), 2);
}

TEST_F(StoreTest, KeepsPositionsAsBytes) {
  const std::string bytes("\0\xff'", 3);
  EXPECT_EQ(load_position(*store_, "p", bytes).value(), std::nullopt);
  ASSERT_TRUE(save_position(*store_, "p", bytes, "1"));
  ASSERT_TRUE(save_position(*store_, "p", bytes, bytes));
  ASSERT_TRUE(save_position(*store_, "q", bytes, ""));
  EXPECT_EQ(load_position(*open(), "p", bytes).value(), bytes);
  EXPECT_EQ(load_position(*store_, "q", bytes).value(), "");
}

TEST_F(StoreTest, ALeaseShowsItsMetricsAndHearsOfChanges) {
  metrics::Registry registry;
  const metrics::Scope scope = metrics::Scope(registry).with("pipeline", "a\"b");
  scope.counter({"records", ""}).add(3);
  scope.gauge({"lag", ""}).set(-4);
  scope.histogram({"latency", ""}).record(std::chrono::milliseconds(2), 5);
  {
    std::counting_semaphore<> heard(0);
    ProcessLease lease(*store_, {"run", {"a\"b"}}, registry);
    lease.subscribe([&] { heard.release(); });
    ASSERT_TRUE(heard.try_acquire_for(std::chrono::seconds(30)));
    ASSERT_TRUE(store_->use(Store::Channel::durable, announce_change));
    ASSERT_TRUE(heard.try_acquire_for(std::chrono::seconds(30)));
    while (live_processes(*store_).value().empty()) sleep_for(std::chrono::milliseconds(10), {});

    const Process process = live_processes(*store_)->at(0);
    EXPECT_EQ(process.info.pipelines, std::vector<std::string>{"a\"b"});
    EXPECT_EQ(metrics::total(process.metrics, "records", {{"pipeline", "a\"b"}}), 3);
    EXPECT_EQ(std::get<int64_t>(process.metrics.at(0).value), -4);
    EXPECT_EQ(std::get<metrics::Distribution>(process.metrics.at(1).value).count(), 5);
  }
  EXPECT_TRUE(live_processes(*store_)->empty());
}

}  // namespace
}  // namespace weir::state
