#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>

#include "pipeline/dead_letter.hpp"
#include "pipeline/letter_sink.hpp"
#include "pipeline/pipeline.hpp"
#include "state/run_watcher.hpp"

// Components whose behaviour a test scripts. Every body is an integer.

namespace weir::pipeline::fakes {

using Numbers = std::vector<int64_t>;

/// A value that threads change and a test waits on.
template <class T>
class Watched {
 public:
  void change(const std::function<void(T&)>& edit) {
    const std::scoped_lock lock(mutex_);
    edit(value_);
    changed_.notify_all();
  }
  T get() {
    const std::scoped_lock lock(mutex_);
    return value_;
  }
  bool wait(const std::function<bool(const T&)>& wanted) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::seconds(30), [&] { return wanted(value_); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  T value_{};
};

inline Batch batch_of(int64_t first, int64_t count, Ack ack = {}) {
  Batch batch;
  batch.ack = std::move(ack);
  const Origin* origin = batch.add_origin({"fake", "number"});
  for (int64_t n = first; n < first + count; ++n)
    batch.rows.push_back(batch.make_row(Value::integer(n), {}, origin, n));
  return batch;
}

/// Runs a script. If it is endless, it then waits to be stopped.
struct ScriptedSource final : config::SourceSpec {
  std::function<Status(Inlet&, const std::stop_token&)> script;
  bool endless = false;
  bool answers = false;

  struct Instance final : Source {
    explicit Instance(const ScriptedSource& given) : spec(given) {}
    Status run(Inlet& inlet, const std::stop_token& stop) override {
      WEIR_TRY(spec.script(inlet, stop));
      if (spec.endless) sleep_for(std::chrono::hours(1), stop);
      return {};
    }
    const ScriptedSource& spec;
  };

  bool bounded() const override { return !endless; }
  bool answers_senders() const override { return answers; }
  Result<std::unique_ptr<Source>> open(const Context&) const override {
    return std::make_unique<Instance>(*this);
  }
};

struct Store {
  Numbers committed;
  size_t largest_write = 0;
  size_t aborted = 0;  ///< Rows written to a unit that was never committed.
};

/// Commits into `production`, or into `twin` for a test lane.
struct MemorySink final : config::SinkSpec {
  mutable Watched<Store> production;
  mutable Watched<Store> twin;
  bool has_twin = false;
  bool one_unit = false;
  /// May mark messages, block, or fail the write.
  std::function<Status(std::span<Message* const>, const std::stop_token&)> before_write;

  struct Instance final : Sink {
    Instance(const MemorySink& given, Watched<Store>& target) : spec(given), store(target) {}
    ~Instance() override {
      store.change([&](Store& s) { s.aborted += unit.size(); });
    }
    void encode(std::span<const Row> rows, Batch&, Parcel& parcel) const override {
      for (const Row& row : rows) parcel.messages.push_back({.row = &row});
    }
    Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
      const Status status = spec.before_write ? spec.before_write(messages, cancel) : Status();
      for (const Message* message : messages) {
        const bool taken =
            status ? message->state != Message::State::refused : message->state == Message::State::written;
        if (taken) unit.push_back(message->row->body.as_integer());
      }
      store.change([&](Store& s) { s.largest_write = std::max(s.largest_write, messages.size()); });
      return status;
    }
    std::optional<Instant> commit_due() const override {
      return spec.one_unit ? std::nullopt : Sink::commit_due();
    }
    Status commit(const std::stop_token&) override {
      store.change([&](Store& s) { s.committed.append_range(std::exchange(unit, {})); });
      return {};
    }
    const MemorySink& spec;
    Watched<Store>& store;
    Numbers unit;
  };

  Result<std::unique_ptr<Sink>> open(const Context&) const override {
    return std::make_unique<Instance>(*this, production);
  }
  Result<std::unique_ptr<Sink>> open_twin(const Context&) const override {
    return has_twin ? std::make_unique<Instance>(*this, twin) : nullptr;
  }
};

struct MadeStep final : config::StepSpec {
  explicit MadeStep(std::function<Step()> given) : make(std::move(given)) {}
  void declare(config::Options&) override {}
  Result<Step> open(const Context&) const override { return make(); }
  std::function<Step()> make;
};

struct PureFunction final : PureStep {
  explicit PureFunction(std::function<void(Batch&)> given) : function(std::move(given)) {}
  void apply(Batch& batch) const override { function(batch); }
  std::function<void(Batch&)> function;
};

/// Adds up all that it is given, and emits the sum after `age`, or when flushed.
class Sum final : public KeyedStep {
 public:
  explicit Sum(Duration age) : age_(age) {}

  void apply(Batch& batch, Instant now, Emit) override {
    if (batch.rows.empty()) return;
    for (const Row& row : std::exchange(batch.rows, {})) sum_ += row.body.as_integer();
    ack_.merge(batch.ack.share());
    due_ = due_.value_or(now + age_);
  }
  std::optional<Instant> next_timer() const override { return due_; }
  void on_timer(Instant, Emit emit) override { flush(emit); }
  void flush(Emit emit) override {
    if (std::exchange(due_, std::nullopt)) emit(batch_of(std::exchange(sum_, 0), 1, std::move(ack_)));
  }
  void revoke(std::string_view) override {
    ack_.fail();
    sum_ = 0;
    due_.reset();
  }

 private:
  Duration age_;
  int64_t sum_ = 0;
  Ack ack_;
  std::optional<Instant> due_;
};

/// A pipeline of these, with four workers.
struct Rig {
  Rig() {
    definition.name = "rig";
    definition.source.spec = source;
    definition.sinks = {{sink, "sink"}};
  }

  void add_step(std::function<Step()> make) {
    definition.steps.push_back({std::make_shared<MadeStep>(std::move(make)), "fake",
                                fmt::format("step-{}", definition.steps.size())});
  }
  void add_pure(const std::function<void(Batch&)>& function) {
    add_step([=] { return std::make_shared<const PureFunction>(function); });
  }
  /// An acknowledgement whose outcome is added to `outcomes`.
  Ack ack() {
    return Ack(
        [this](const Outcome& outcome) { outcomes.change([&](auto& all) { all.push_back(outcome); }); });
  }
  /// Gives the pipeline a test lane, and a new store in which `run` is open.
  void open_run(const std::string& run) {
    const std::string file = testing::TempDir() + state::new_run_id("weir-test") + std::to_string(getpid());
    store = state::Store::open(file).value();
    ASSERT_TRUE(state::open_run(*store, run, "external", std::chrono::minutes(5)));
    lease = std::make_unique<state::ProcessLease>(*store, state::ProcessInfo{"run"}, metrics);
    runs = std::make_unique<state::RunWatcher>(*store, *lease);
    services.runs = runs.get();
    definition.test_lane = true;
  }
  /// For a source's script.
  void await_lane(Inlet& inlet, const std::string& run) const {
    ASSERT_TRUE(runs->join(run));
    while (state::await_ready(*store, run).value().empty() || !inlet.admits(Lane::test(run), 0)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
  Pipeline& start() {
    pipeline = Pipeline::open(std::make_shared<Definition>(definition), services).value();
    pipeline->start();
    return *pipeline;
  }
  uint64_t count(const std::string& outcome, const std::string& lane = "production") const {
    return metrics::total(metrics.snapshot(), records_metric.name, {{"outcome", outcome}, {"lane", lane}});
  }

  std::shared_ptr<ScriptedSource> source = std::make_shared<ScriptedSource>();
  std::shared_ptr<MemorySink> sink = std::make_shared<MemorySink>();
  Definition definition;
  Watched<std::vector<Outcome>> outcomes;
  Watched<std::vector<std::string>> letters;  ///< "lane component body".
  Workers workers{4};
  metrics::Registry metrics;
  Services services{
      .workers = workers,
      .metrics = metrics,
      .dead_letters = letter_sink([this](std::span<const Value> some) {
        Arena arena;
        for (const Value letter : some) {
          const auto field = [&](const char* name) { return dead_letter_field(letter, name, arena); };
          letters.change([&](auto& all) {
            all.push_back(fmt::format("{} {} {}", field("lane"), field("component"), field("body")));
          });
        }
        return Status();
      })};
  std::unique_ptr<state::Store> store;
  std::unique_ptr<state::ProcessLease> lease;
  std::unique_ptr<state::RunWatcher> runs;
  std::unique_ptr<Pipeline> pipeline;
};

}  // namespace weir::pipeline::fakes
