#include "tools/diagnose/intake.hpp"

#include <deque>

#include "pipeline/ready_made.hpp"
#include "tools/diagnose/batch_reader.hpp"

namespace weir::tools::diagnose {
namespace {

// Between the two steps a batch has one row, whose body is the bytes of an `Arrival` that the batch keeps.
class ReadStep final : public PureStep {
 public:
  ReadStep(Signal signal, const Settings& settings, Analyser& analyser)
      : signal_(signal), settings_(settings), analyser_(analyser) {}

  void apply(Batch& batch) const override {
    const auto arrival = std::make_shared<Arrival>();
    read_batch(batch, signal_, settings_, analyser_, *arrival);
    const Origin& origin = *batch.rows.front().record->origin;
    if (origin.position_name == "offset" && settings_.is_live()) arrival->partition = origin.name;
    batch.keep_alive(arrival, arrival->calls.calls.size() * sizeof(Span));
    batch.rows.resize(1);
    batch.rows.front().body = Value::bytes({reinterpret_cast<const char*>(arrival.get()), sizeof(Arrival)});
  }

 private:
  Signal signal_;
  const Settings& settings_;
  Analyser& analyser_;
};

// A partition's offsets are committed a horizon late. Whoever reads it next then rebuilds the recent windows
// whole, and its counts replace ours.
class AnalyseStep final : public KeyedStep {
 public:
  AnalyseStep(Duration delay, Analyser& analyser) : delay_(delay), analyser_(analyser) {}

  void apply(Batch& batch, Instant now, Emit /*emit*/) override {
    if (batch.rows.empty()) return;
    auto& arrival = *reinterpret_cast<Arrival*>(const_cast<char*>(batch.rows.front().body.raw().data()));
    analyser_.add(arrival);
    if (!arrival.partition.empty() && !arrival.calls.calls.empty())
      held_.emplace_back(now + delay_, arrival.partition, batch.ack.share());
    batch.rows.clear();
    if (batch.refusals.empty()) batch.release_memory();
  }

  std::optional<Instant> next_timer() const override {
    return held_.empty() ? std::nullopt : std::optional(held_.front().due + std::chrono::milliseconds(500));
  }

  void on_timer(Instant now, Emit /*emit*/) override {
    for (; !held_.empty() && held_.front().due <= now; held_.pop_front()) held_.front().ack.settle();
  }

  void flush(Emit /*emit*/) override { held_.clear(); }

  void revoke(std::string_view origin) override {
    std::erase_if(held_, [&](const Held& held) { return held.partition == origin; });
    analyser_.revoke(origin);
  }

 private:
  struct Held {
    Instant due;
    std::string partition;
    Ack ack;
  };

  Duration delay_;
  Analyser& analyser_;
  std::deque<Held> held_;
};

}  // namespace

pipeline::Definition intake(const Input& input, Signal signal, const Settings& settings, Analyser& analyser) {
  constexpr size_t buffer_bytes = size_t{8} << 20;
  constexpr Duration least_delay = std::chrono::seconds(30);  // several windows
  pipeline::Definition definition;
  // A pipeline without a name joins no Kafka group, so each instance reads all metrics and logs.
  if (signal == Signal::traces && !input.source.spec->bounded()) definition.name = settings.name;
  definition.source = input.source;
  definition.buffer = {buffer_bytes};
  definition.stops_when_failing = false;
  if (input.map) definition.steps.push_back(*input.map);
  const auto add = [&](const char* name, std::function<Step()> make) {
    definition.steps.push_back(
        pipeline::ready_made_step(name, [make = std::move(make)](const Context&) { return make(); }));
  };
  add("read", [&, signal] -> Step { return std::make_shared<const ReadStep>(signal, settings, analyser); });
  add("analyse", [&] -> Step {
    return std::make_unique<AnalyseStep>(std::max(settings.horizon, least_delay), analyser);
  });
  return definition;
}

}  // namespace weir::tools::diagnose
