#include "tools/record/recorder.hpp"

#include "pipeline/dead_letter.hpp"
#include "pipeline/letter_sink.hpp"
#include "pipeline/observer.hpp"
#include "pipeline/pipeline.hpp"
#include "record/json_reader.hpp"
#include "tools/record/sample.hpp"

namespace weir::tools::record {
namespace {

using namespace std::chrono_literals;

class EntrySource final : public Source {
 public:
  explicit EntrySource(std::span<const std::string> entries) : entries_(entries) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    for (size_t next = 0; next < entries_.size() && !stop.stop_requested();) {
      if (!inlet.wait_for_room(100ms)) continue;
      Batch batch;
      const Origin* origin = batch.add_origin({"the sample", "entry"});
      while (next < entries_.size() && batch.bytes() < batch_bytes) {
        const Value entry = WEIR_TRY(parse_json(entries_[next++], batch.arena()));
        batch.rows.push_back(batch.make_row(entry, {}, origin, static_cast<int64_t>(next)));
      }
      inlet.push(std::move(batch));
    }
    return {};
  }

 private:
  std::span<const std::string> entries_;
};

struct EntrySourceSpec final : config::SourceSpec {
  bool bounded() const override { return true; }
  Result<std::unique_ptr<Source>> open(const Context& /*context*/) const override {
    return std::make_unique<EntrySource>(entries);
  }

  std::vector<std::string> entries;
};

Status refuse_letters(std::span<const Value> letters) {
  Arena arena;
  return fatal("the sample cannot be written: {}",
               pipeline::dead_letter_field(letters.front(), "reason", arena));
}

class Recorder {
 public:
  Recorder(const Job& job, std::stop_token stop) : job_(job), stop_(std::move(stop)) {}

  Status run(const std::function<void(const Counts&)>& on_sample) {
    for (Instant start = Clock::system().now();;) {
      const Duration length = job_.length.value_or(is_endless() ? job_.every.value_or(876'000h) : 876'000h);
      const Status taken = take_sample(start + length, on_sample);
      if (!job_.every || (!taken && samples_ == 0))
        return stop_.stop_requested() && job_.every ? Status() : taken;
      if (!taken) log::warning("{}; the last sample stays", taken.error().message);
      start = std::max(start + *job_.every, Clock::system().now());
      if (!sleep_for(start - Clock::system().now(), stop_) || stop_.stop_requested()) return {};
    }
  }

 private:
  bool is_endless() const { return !job_.from.spec->bounded(); }

  Status take_sample(Instant end, const std::function<void(const Counts&)>& on_sample) {
    Sample sample(job_);
    point_at(&sample);
    const Status read = read_until(end);
    point_at(nullptr);
    WEIR_TRY(read);
    const auto source = std::make_shared<EntrySourceSpec>();
    source->entries = sample.take();
    ++samples_;
    if (source->entries.empty()) return fatal("{} gave no record to sample", job_.from.spec->url.shown);
    const auto writer =
        WEIR_TRY(pipeline::Pipeline::open(std::make_shared<const pipeline::Definition>(
                                              pipeline::Definition{.source = {source}, .sinks = {job_.to}}),
                                          services_));
    writer->start();
    WEIR_TRY(writer->wait());
    on_sample({sample.seen(), source->entries.size(), sample.rejected()});
    return {};
  }

  // An endless source is read on from one sample to the next, and a bounded one afresh.
  Status read_until(Instant end) {
    if (observer_ == nullptr) {
      observer_ = WEIR_TRY(pipeline::Observer::start(job_.from.spec, services_, Lane::production(), "source",
                                                     std::bind_front(&Recorder::offer, this)));
      if (is_endless()) {
        WEIR_TRY(observer_->await_ready(1min, stop_));
        log::info("record: ready, reading {}", job_.from.spec->url.shown);
      }
    }
    while (!observer_->ended() && Clock::system().now() < end && sleep_for(10ms, stop_)) {
    }
    const bool whole = observer_->ended();
    if (is_endless() && !whole) return {};
    WEIR_TRY(std::exchange(observer_, nullptr)->stop());
    if (!whole && stop_.stop_requested()) return fatal("interrupted before the end of the source");
    return {};
  }

  void point_at(Sample* sample) {
    const std::scoped_lock lock(mutex_);
    sample_ = sample;
  }

  void offer(Batch& batch) {
    const std::scoped_lock lock(mutex_);
    if (sample_ != nullptr) sample_->offer(batch);
  }

  const Job& job_;
  const std::stop_token stop_;
  pipeline::Workers workers_{1};
  metrics::Registry metrics_;
  const pipeline::Services services_{.workers = workers_,
                                     .metrics = metrics_,
                                     .dead_letters = pipeline::letter_sink(refuse_letters),
                                     .store_name = "this command, which has no state store"};
  size_t samples_ = 0;
  std::mutex mutex_;
  Sample* sample_ = nullptr;  // null between samples
  std::unique_ptr<pipeline::Observer> observer_;
};

}  // namespace

Status record(const Job& job, const std::stop_token& stop,
              const std::function<void(const Counts&)>& on_sample) {
  return Recorder(job, stop).run(on_sample);
}

}  // namespace weir::tools::record
