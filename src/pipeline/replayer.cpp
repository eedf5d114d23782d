#include "pipeline/replayer.hpp"

#include <algorithm>

#include "pipeline/dead_letter.hpp"
#include "pipeline/ready_made.hpp"
#include "record/edit.hpp"
#include "steps/hosted.hpp"
#include "steps/lookup.hpp"

// A record's position is its number among all that were replayed, and tells whose an output or a letter is.
// A turn's events are followed by an empty batch. Once that is acknowledged all the others have passed the
// barrier, and the turn is over when the sinks have taken them.

namespace weir::pipeline {

namespace {

struct WithoutTwin final : config::LookupSpec {
  explicit WithoutTwin(std::shared_ptr<const config::LookupSpec> real)
      : config::LookupSpec(*real), store(std::move(real)) {}

  Result<std::unique_ptr<Lookup>> open(const Context& context) const override { return store->open(context); }

  std::shared_ptr<const config::LookupSpec> store;
};

// A twin that weir would have to create could hold nothing for a run that writes nothing.
std::shared_ptr<const config::StepSpec> with_named_twins_only(std::shared_ptr<const config::StepSpec> step) {
  const auto* lookup = dynamic_cast<const steps::LookupStepSpec*>(step.get());
  if (lookup == nullptr || !lookup->from.spec->named_twin.empty()) return step;
  auto own = std::make_shared<steps::LookupStepSpec>(*lookup);
  own->from.spec = std::make_shared<WithoutTwin>(lookup->from.spec);
  return own;
}

}  // namespace

class Replayer::Feed final : public Source {
 public:
  struct Spec final : config::SourceSpec {
    explicit Spec(Replayer& owner) : replayer(owner) {}
    bool bounded() const override { return true; }
    Result<std::unique_ptr<Source>> open(const Context&) const override {
      return std::make_unique<Feed>(replayer);
    }
    Result<std::unique_ptr<Source>> open_twin(const Context& context) const override { return open(context); }
    Replayer& replayer;
  };

  explicit Feed(Replayer& owner) : owner_(owner) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    std::unique_lock lock(owner_.mutex_);
    const auto has_news = [&] { return !owner_.waiting_.empty() || owner_.input_ended_; };
    while (owner_.changed_.wait(lock, stop, has_news) && !owner_.waiting_.empty()) {
      Batch batch = std::move(owner_.waiting_.front());
      owner_.waiting_.pop_front();
      lock.unlock();
      inlet.push(std::move(batch));
      lock.lock();
    }
    return {};
  }

 private:
  Replayer& owner_;
};

// Gives a step one row at a time.
class Replayer::Stopwatch final : public PureStep {
 public:
  Stopwatch(Replayer& owner, std::shared_ptr<const PureStep> step) : owner_(owner), step_(std::move(step)) {}

  void apply(Batch& batch) const override {
    const std::vector<Row> input = std::exchange(batch.rows, {});
    const size_t bytes_before = batch.arena().size();
    std::vector<Row> output;
    for (auto row = input.begin(); row != input.end(); ++row) {
      if (Batch::grown_large(batch.arena().size() - bytes_before)) {
        batch.postponed.assign(row, input.end());
        break;
      }
      batch.rows.assign(1, *row);
      const Instant started = std::chrono::steady_clock::now();
      step_->apply(batch);
      *owner_.handling_at(row->record->position).seconds +=
          to_seconds(std::chrono::steady_clock::now() - started);
      output.append_range(batch.rows);
    }
    batch.rows = std::move(output);
  }

 private:
  Replayer& owner_;
  const std::shared_ptr<const PureStep> step_;
};

class Replayer::Barrier final : public KeyedStep {
 public:
  explicit Barrier(Replayer& owner) : owner_(owner) {}

  void apply(Batch& batch, Instant, Emit) override {
    const std::scoped_lock lock(owner_.mutex_);
    batch.ack.merge(owner_.turn_.share());
  }

 private:
  Replayer& owner_;
};

Replayer::Replayer(Definition pipeline, Lane lane, state::Store& store, Workers& workers)
    : lane_(std::move(lane)), names_sinks_(pipeline.sinks.size() > 1) {
  thread_ = std::jthread(
      [this, &workers, own = instrumented(std::move(pipeline), store)](const std::stop_token& stop) {
        Status status = run_captured(own, *this, workers, stop, lane_);
        const std::scoped_lock lock(mutex_);
        result_ = std::move(status);
        changed_.notify_all();
      });
}

Definition Replayer::instrumented(Definition pipeline, state::Store& store) {
  pipeline.publishing = Publishing::at_end;  // so that no window closes by the clock
  pipeline.source.spec = std::make_shared<Feed::Spec>(*this);
  for (config::StepEntry& entry : pipeline.steps) {
    entry = ready_made_step(
        entry.name,
        [this, &store, spec = with_named_twins_only(entry.spec)](const Context& context) -> Result<Step> {
          const auto* hosted = dynamic_cast<const steps::HostedSpec*>(spec.get());
          Step step =
              WEIR_TRY(hosted == nullptr ? spec->open(context) : hosted->open_hosted(context, {&store}));
          if (auto* pure = std::get_if<std::shared_ptr<const PureStep>>(&step))
            *pure = std::make_shared<const Stopwatch>(*this, *pure);
          return step;
        });
  }
  pipeline.steps.push_back(ready_made_step(
      "barrier", [this](const Context&) -> Result<Step> { return std::make_unique<Barrier>(*this); }));
  return pipeline;
}

// `$meta` keeps the event's own position, under its own name.
Batch Replayer::batch_of(std::span<const Row> events) const {
  Batch batch;
  Arena& arena = batch.arena();
  std::vector<Header> headers;
  for (const Row& event : events) {
    const Origin& origin = *event.record->origin;
    const Value details =
        with_member(origin.details.present() ? origin.details : Value::object({}),
                    Value::string(origin.position_name), Value::integer(event.record->position), arena);
    // Of the stamps only the run is the same in every replay.
    headers.assign_range(event.envelope->headers);
    std::erase_if(headers, [](const Header& header) { return is_stamp(header.name); });
    headers.push_back({test_run_header, lane_.run()});
    Envelope* envelope = arena.make(*event.envelope);
    envelope->headers = arena.copy<Header>(headers);
    batch.rows.push_back(batch.make_row(event.body, {}, arena.make(Origin{origin.name, "event", details}),
                                        first_position_ + batch.records(), envelope));
  }
  return batch;
}

Result<std::vector<Handling>> Replayer::replay(std::span<const Row> events, bool last,
                                               const std::stop_token& cancel) {
  if (events.empty()) return {};
  handlings_.assign(events.size(), {.answers = 1, .seconds = 0});
  Batch end;
  end.ack = Ack([this](const Outcome& outcome) {
    std::unique_lock lock(mutex_);
    Ack turn = std::move(turn_);
    lock.unlock();
    outcome.settled ? turn.settle() : turn.fail();
  });
  std::unique_lock lock(mutex_);
  turn_over_ = false;
  turn_ = Ack([this](const Outcome& outcome) {
    const std::scoped_lock ending(mutex_);
    turn_over_ = outcome.settled;
    changed_.notify_all();
  });
  waiting_.push_back(batch_of(events));
  waiting_.push_back(std::move(end));
  input_ended_ = last;
  changed_.notify_all();
  changed_.wait(lock, cancel, [&] { return result_ || (turn_over_ && !last); });
  if (result_ ? !*result_ || !last : !turn_over_ || last) {
    Error error = result_ && !*result_ ? result_->error() : Error{ErrorKind::fatal, "interrupted"};
    lock.unlock();
    thread_ = {};  // the run may still be reading the events
    waiting_.clear();
    return Failure(std::move(error));
  }
  first_position_ += std::ssize(events);
  for (Handling& handling : handlings_)
    std::ranges::stable_sort(handling.outputs, {}, &Handling::Output::sink);
  return std::move(handlings_);
}

Handling& Replayer::handling_at(int64_t position) {
  const int64_t index = position - first_position_;
  return index >= 0 && index < std::ssize(handlings_) ? handlings_[index] : handlings_.back();
}

void Replayer::output(std::string_view sink, const Row& row, std::optional<std::string_view> key) {
  scratch_.reset();
  handling_at(row.record->position).add_output(names_sinks_ ? sink : "", row, key, scratch_);
}

void Replayer::dead_letter(Value letter) {
  scratch_.reset();
  Handling& handling = handling_at(letter.get("position", scratch_).as_integer());
  handling.errors.emplace_back(dead_letter_field(letter, "reason", scratch_));
  handling.failed = true;
}

}  // namespace weir::pipeline
