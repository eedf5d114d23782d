#include "pipeline/store_services.hpp"

#include "pipeline/dead_letter.hpp"
#include "pipeline/letter_sink.hpp"
#include "record/json_writer.hpp"
#include "state/dead_letters.hpp"
#include "state/file_reports.hpp"
#include "state/positions.hpp"

namespace weir::pipeline {
namespace {

class StoredPositions final : public Positions, public state::InStore {
 public:
  StoredPositions(state::Store& store, std::string owner) : store_(store), owner_(std::move(owner)) {}

  Result<std::optional<std::string>> load(std::string_view key) override {
    return state::load_position(store_, owner_, key);
  }
  Status save(std::string_view key, std::string_view position) override {
    return state::save_position(store_, owner_, key, position);
  }
  state::Store& store() override { return store_; }

 private:
  state::Store& store_;
  std::string owner_;
};

Status store_letters(state::Store& store, std::span<const Value> letters) {
  std::vector<state::StoredDeadLetter> stored;
  stored.reserve(letters.size());
  Arena scratch;
  Buffer json;
  for (const Value letter : letters) {
    const auto field = [&](std::string_view name) {
      return std::string(dead_letter_field(letter, name, scratch));
    };
    json.clear();
    write_json(letter, json, scratch);
    stored.push_back({.pipeline = field("pipeline"),
                      .run = field("run"),
                      .component = field("component"),
                      .document = std::string(json.view())});
  }
  return state::add_dead_letters(store, stored);
}

}  // namespace

Services services_on(state::Store& store, Workers& workers, metrics::Registry& metrics) {
  return {
      .workers = workers,
      .metrics = metrics,
      .dead_letters =
          letter_sink([&store](std::span<const Value> letters) { return store_letters(store, letters); }),
      .positions =
          [&store](std::string owner) { return std::make_unique<StoredPositions>(store, std::move(owner)); },
      .store_name = store.name(),
      .store = &store};
}

}  // namespace weir::pipeline
