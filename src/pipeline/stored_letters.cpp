#include <mutex>

#include "pipeline/replay.hpp"
#include "record/long_json.hpp"

namespace weir::pipeline {
namespace {

class StoredLetters final : public Source {
 public:
  StoredLetters(state::Store& store, state::DeadLetterQuery query, Lane lane)
      : store_(store), query_(std::move(query)), lane_(std::move(lane)) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    inlet.ready();
    while (!stop.stop_requested()) {
      WEIR_TRY(remove_settled());
      if (!inlet.wait_for_room(std::chrono::seconds(1))) continue;
      const auto page = WEIR_TRY(state::find_dead_letters(store_, query_));
      if (page.empty()) break;
      push_own(page, inlet);
      query_.after_id = page.back().id;
    }
    return {};
  }

  Status close(const std::stop_token&) override { return remove_settled(); }

 private:
  void push_own(std::span<const state::StoredDeadLetter> letters, Inlet& inlet) {
    Batch batch;
    const Origin* origin = batch.add_origin({store_.name(), "letter"});
    std::vector<int64_t> ids;
    for (const state::StoredDeadLetter& stored : letters) {
      if (stored.run != lane_.run()) continue;
      const Result<Value> letter = parse_long_json(stored.document, batch.arena());
      if (!letter) continue;  // it stays; whoever planned the replay has said so
      batch.rows.push_back(batch.make_row(*letter, {}, origin, stored.id));
      ids.push_back(stored.id);
    }
    batch.ack = Ack([this, ids = std::move(ids)](const Outcome& outcome) {
      const std::scoped_lock lock(mutex_);
      if (outcome.settled) settled_.append_range(ids);
    });
    inlet.push(std::move(batch));
  }

  Status remove_settled() {
    std::unique_lock lock(mutex_);
    const std::vector<int64_t> ids = settled_;
    lock.unlock();
    if (ids.empty()) return {};
    WEIR_TRY(state::remove_dead_letters(store_, ids));
    lock.lock();
    settled_.erase(settled_.begin(), settled_.begin() + std::ssize(ids));
    return {};
  }

  state::Store& store_;
  state::DeadLetterQuery query_;
  Lane lane_;
  std::mutex mutex_;
  std::vector<int64_t> settled_;
};

class StoredLettersSpec final : public config::SourceSpec {
 public:
  StoredLettersSpec(state::Store& store, state::DeadLetterQuery query)
      : store_(store), query_(std::move(query)) {}

  bool bounded() const override { return true; }
  Result<std::unique_ptr<Source>> open(const Context& context) const override {
    return std::make_unique<StoredLetters>(store_, query_, context.lane);
  }

 private:
  state::Store& store_;
  state::DeadLetterQuery query_;
};

}  // namespace

std::shared_ptr<const config::SourceSpec> stored_letters(state::Store& store, state::DeadLetterQuery query) {
  return std::make_shared<StoredLettersSpec>(store, std::move(query));
}

}  // namespace weir::pipeline
