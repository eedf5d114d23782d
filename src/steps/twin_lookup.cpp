#include "steps/twin_lookup.hpp"

#include "connectors/twins/stamped.hpp"

namespace weir::steps {
namespace {

class TwinFirst final : public Lookup {
 public:
  TwinFirst(std::unique_ptr<Lookup> twin, std::unique_ptr<Lookup> production, Lane lane)
      : twin_(std::move(twin)), production_(std::move(production)), lane_(std::move(lane)) {}

  Status fetch(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena,
               const std::stop_token& cancel) override {
    WEIR_TRY(twin_->fetch(keys, answers, arena, cancel));
    std::vector<std::string_view> missed;
    std::vector<size_t> places;
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!answers[i]) continue;
      const connectors::Unstamped found = connectors::without_stamps(*answers[i], arena);
      answers[i] = found.body;
      if (found.body.present() && !found.is_of_another_run(lane_)) continue;
      missed.push_back(keys[i]);
      places.push_back(i);
    }
    if (missed.empty()) return {};
    std::vector<Result<Value>> real(missed.size());
    WEIR_TRY(production_->fetch(missed, real, arena, cancel));
    for (size_t i = 0; i < places.size(); ++i) answers[places[i]] = std::move(real[i]);
    return {};
  }

 private:
  std::unique_ptr<Lookup> twin_;
  std::unique_ptr<Lookup> production_;
  Lane lane_;
};

}  // namespace

Result<std::unique_ptr<Lookup>> open_for_lane(const config::LookupSpec& store, const Context& context) {
  std::unique_ptr<Lookup> production = WEIR_TRY(store.open(context));
  if (context.lane.is_production()) return production;
  std::unique_ptr<Lookup> twin = WEIR_TRY(store.open_twin(context));
  if (twin == nullptr) return production;
  return std::make_unique<TwinFirst>(std::move(twin), std::move(production), context.lane);
}

}  // namespace weir::steps
