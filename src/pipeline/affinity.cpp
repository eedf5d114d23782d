#include "pipeline/affinity.hpp"

#include "pipeline/ready_made.hpp"
#include "pipeline/replayer.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "record/stamps.hpp"
#include "state/outcomes.hpp"

namespace weir::pipeline {
namespace {

// Where a store has no headers, the affinity is a field, which the pipeline is not shown.
class AffinityFilter final : public PureStep {
 public:
  explicit AffinityFilter(std::string own) : own_(std::move(own)) {}

  void apply(Batch& batch) const override {
    std::vector<Row> kept;
    for (Row row : batch.rows) {
      if (take_affinity(row, batch.arena()) == own_) kept.push_back(row);
    }
    batch.rows = std::move(kept);
  }

 private:
  static std::string_view take_affinity(Row& row, Arena& arena) {
    if (const Header* header = row.envelope->header(affinity_name)) return header->value.value_or("");
    const Value field = row.body.is(Kind::object) ? row.body.get(affinity_name, arena) : Value();
    if (!field.is(Kind::string)) return {};
    row.body = without_member(row.body, affinity_name, arena);
    return field.text(arena);
  }

  const std::string own_;
};

class ReportingSink final : public Sink {
 public:
  ReportingSink(const Definition& pipeline, state::RunWatcher& runs, const Lane& lane)
      : runs_(runs), run_(lane.run()), replayer_(pipeline, lane, runs.store(), workers_) {}

  void encode(std::span<const Row> rows, Batch&, Parcel& parcel) const override {
    for (const Row& row : rows) parcel.messages.push_back({.row = &row});
  }

  // When a write comes again only the saving is repeated, since the steps may have state.
  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    if (unsaved_.empty()) WEIR_TRY(replay(messages, cancel));
    WEIR_TRY(state::add_outcomes(runs_.store(), run_, runs_.affinity, unsaved_.view()));
    unsaved_.clear();
    return {};
  }

 private:
  Status replay(std::span<Message* const> messages, const std::stop_token& cancel) {
    std::vector<Row> events;
    for (const Message* message : messages) events.push_back(*message->row);
    const std::vector<Handling> handlings = WEIR_TRY(replayer_.replay(events, false, cancel));
    Arena arena;
    std::vector<Value> outcomes;
    for (size_t i = 0; i < events.size(); ++i) {
      const Header* number = events[i].envelope->header(test_sequence_header);
      if (number != nullptr && number->value)
        outcomes.append_range(handlings[i].as_outcomes(Value::string_or_bytes(*number->value), arena));
    }
    write_json(Value::array(outcomes), unsaved_, arena);
    return {};
  }

  state::RunWatcher& runs_;
  const std::string run_;
  Workers workers_{1};
  Replayer replayer_;
  Buffer unsaved_;
};

struct ReportingSpec final : config::SinkSpec {
  ReportingSpec(std::shared_ptr<const Definition> real, state::RunWatcher& watcher)
      : pipeline(std::move(real)), runs(watcher) {}

  Result<std::unique_ptr<Sink>> open(const Context&) const override {
    return fatal("outcomes are reported only in a test lane");
  }
  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override {
    return std::make_unique<ReportingSink>(*pipeline, runs, context.lane);
  }

  std::shared_ptr<const Definition> pipeline;
  state::RunWatcher& runs;
};

}  // namespace

std::shared_ptr<const Definition> for_mirror_run(std::shared_ptr<const Definition> pipeline,
                                                 state::RunWatcher& runs) {
  auto own = std::make_shared<Definition>(*pipeline);
  if (!runs.affinity.empty()) {
    own->name.clear();  // then its source joins no group, and reads every partition
    own->steps.clear();
    own->sinks = {{.spec = std::make_shared<ReportingSpec>(std::move(pipeline), runs), .name = "outcomes"}};
  }
  const auto filter = std::make_shared<const AffinityFilter>(runs.affinity);
  own->steps.insert(own->steps.begin(),
                    ready_made_step("affinity", [filter](const Context&) -> Result<Step> { return filter; }));
  return own;
}

}  // namespace weir::pipeline
