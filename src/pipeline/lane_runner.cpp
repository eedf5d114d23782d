#include "pipeline/lane_runner.hpp"

#include <algorithm>

#include "connectors/changes/change.hpp"
#include "pipeline/taps.hpp"
#include "steps/hosted.hpp"

namespace weir::pipeline {
namespace {

// Enough to keep each worker busy while the source's thread waits for a core.
constexpr size_t read_ahead_bytes_per_worker = size_t{1} << 20;

// Keyed steps see time pass only if their input arrives over time. What they make of a file then does not
// depend on how fast it was read.
bool is_live(const config::SourceSpec& source) {
  if (!source.bounded()) return true;
  std::error_code ignored;
  return source.url.scheme == "file" &&
         (source.url.path == "-" || std::filesystem::is_other(source.url.local_path(), ignored));
}

}  // namespace

// The budget's accounts are: not started, one for each stage, and the sinks'. There cannot be more stages
// than steps and one, so the sinks have the account after that.
LaneRunner::LaneRunner(const Definition& pipeline, const Services& services, Lane lane, Publishing publishing,
                       std::function<void(const Error&)> on_failure)
    : pipeline_(pipeline),
      services_(services),
      lane_(std::move(lane)),
      on_failure_(std::move(on_failure)),
      clock_runs_((!lane_.is_production() && publishing != Publishing::at_end) ||
                  is_live(*pipeline.source.spec)),
      contexts_(services, pipeline.name, lane_, publishing),
      received_(records_counter(contexts_.metrics_of(source_name), outcome::received)),
      bytes_(contexts_.metrics_of(source_name).counter(bytes_metric)),
      cpu_(contexts_.metrics_of(source_name).counter(cpu_metric)),
      ages_(lane_, contexts_.metrics_of(source_name), services.clock, source_wait_metric),
      tasks_(services.workers),
      budget_(pipeline.buffer.bytes, read_ahead_bytes_per_worker * services.workers.size(),
              sinks_account() + 1,
              [this] {
                if (parked_ > 0) post([this] { wake_parked(); });
              }),
      rejections_(pipeline, services, contexts_, lane_, budget_, sinks_account(),
                  std::bind_front(&LaneRunner::fail, this)),
      router_(pipeline, contexts_) {}

LaneRunner::~LaneRunner() {
  stop();
  for (StepRunner& step : steps_) step.close();
}

void LaneRunner::halt() {
  halt_.request_stop();
  router_.cancel();
}

void LaneRunner::stop() {
  halt();
  tasks_.close();
  router_.stop();
  rejections_.stop();
}

Status LaneRunner::open(const std::function<void(Batch, size_t)>& to_test_lane) {
  size_t first_step = 0;
  for (const config::StepEntry& entry : pipeline_.steps) {
    const Context& context = contexts_.add(entry.name);
    steps::Hosting hosting{services_.store, std::bind_back(to_test_lane, steps_.size() + 1)};
    const auto* hosted = dynamic_cast<const steps::HostedSpec*>(entry.spec.get());
    Step step = WEIR_TRY(hosted != nullptr ? hosted->open_hosted(context, std::move(hosting))
                                           : entry.spec->open(context));
    if (steps_.emplace_back(std::move(step), context).keyed() == nullptr) continue;
    stages_.push_back({stages_.size(), first_step, steps_.size() - 1});
    first_step = steps_.size();
  }
  stages_.push_back({stages_.size(), first_step, steps_.size()});
  WEIR_TRY(rejections_.open());
  return router_.open(rejections_, std::bind_front(&LaneRunner::fail, this));
}

void LaneRunner::push(Batch batch, size_t first_step) {
  Stage& stage = *std::ranges::lower_bound(stages_, first_step, {}, &Stage::end_step);
  enter(stage, {.batch = std::move(batch), .step = first_step, .receipt = {services_.clock.now()}});
}

void LaneRunner::revoke(std::string_view origin) {
  signal(stages_.front(), Work::Kind::revoke, std::string(origin));
}

Status LaneRunner::finish(bool complete) {
  const std::stop_token halted = halt_.get_token();
  signal(stages_.front(), Work::Kind::flush);
  std::unique_lock lock(mutex_);
  const bool flushed = flushed_changed_.wait(lock, halted, [&] { return flushed_; });
  lock.unlock();
  // Dead letters are committed first, so that a published output never lacks its rejected records.
  const bool done = flushed && router_.wait_until_written(halted) && !failed() &&
                    rejections_.commit(complete, halted) && !failed() && router_.commit(complete, halted);
  lock.lock();
  if (failure_) return Failure(*failure_);
  return done ? Status() : fatal("stopped before everything was delivered; nothing unsent was acknowledged");
}

void LaneRunner::fail(const Error& error) {
  {
    const std::scoped_lock lock(mutex_);
    if (failure_ || failed()) return;
    failure_ = error;
  }
  halt_.request_stop();
  on_failure_(error);
}

void LaneRunner::post(Task task) {
  tasks_.post([this, task = std::move(task)] mutable {
    try {
      if (!failed()) cpu_.run(task);
    } catch (const std::exception& error) {
      fail({ErrorKind::fatal, error.what()});
    }
  });
}

void LaneRunner::enter(Stage& stage, Work work) {
  if (failed()) return;
  work.batch.lane = lane_;
  work.step = std::max(work.step, stage.first_step);
  work.state = Work::State::running;
  work.continues = false;
  work.lease =
      Budget::Lease(budget_, stage.number == 0 ? Budget::unstarted : stage.account(), work.batch.bytes());
  std::unique_lock lock(mutex_);
  const auto place = stage.queue.insert(stage.queue.end(), std::move(work));
  lock.unlock();
  post([this, &stage, place] { start(stage, place); });
}

// A timer goes first, so that it fires even while earlier steps are waiting. The others keep their place.
void LaneRunner::signal(Stage& stage, Work::Kind kind, std::string origin) {
  {
    const std::scoped_lock lock(mutex_);
    stage.queue.insert(kind == Work::Kind::timer ? stage.queue.begin() : stage.queue.end(),
                       {.kind = kind, .state = Work::State::done, .origin = std::move(origin)});
  }
  post([this, &stage] { hand_on(stage); });
}

// Steps can make batches grow, so the source's patience alone does not bound memory. Far over the budget only
// the front of a queue may start, and only once the way after it has emptied, which it always does.
bool LaneRunner::may_start(const Stage& stage, Place work) const {
  if (budget_.used_from(Budget::unstarted) < 2 * budget_.limit()) return true;
  return work == stage.queue.begin() && budget_.used_from(stage.account() + 1) < budget_.limit();
}

void LaneRunner::start(Stage& stage, Place work) {
  {
    const std::scoped_lock lock(mutex_);
    ++parked_;  // before the question, so that bytes released after it wake the work
    if (!may_start(stage, work)) {
      work->state = Work::State::parked;
      return;
    }
    --parked_;
  }
  work->lease.set(stage.account(), work->batch.bytes());
  if (stage.number == 0 && !work->continues) {
    decode(work->batch);
  } else if (!work->continues) {
    const std::string& keyed_step = pipeline_.steps[stage.first_step - 1].name;
    if (work->batch.decode) {
      std::exchange(work->batch.decode, nullptr)(work->batch);
      for (Refusal& refusal : work->batch.refusals) refusal.component = keyed_step;
    }
    tap(keyed_step, work->batch);
  }
  advance(stage, work);
}

void LaneRunner::wake_parked() {
  const std::scoped_lock lock(mutex_);
  for (Stage& stage : stages_) {
    for (auto work = stage.queue.begin(); work != stage.queue.end() && may_start(stage, work); ++work) {
      if (work->state != Work::State::parked) continue;
      work->state = Work::State::running;
      --parked_;
      post([this, &stage, work] { start(stage, work); });
    }
  }
}

void LaneRunner::decode(Batch& batch) {
  if (batch.decode) std::exchange(batch.decode, nullptr)(batch);
  for (Refusal& refusal : batch.refusals) refusal.component = source_name;
  // A sweep travels alone, and is no record.
  if (batch.rows.size() != 1 || connectors::clearing_of(batch.rows[0]) != connectors::Clearing::sweep)
    received_.add(batch.rows.size() + batch.refusals.size());
  bytes_.add(batch.input().size());
  ages_.record(batch.rows);
  tap(source_name, batch);
}

void LaneRunner::tap(std::string_view component, const Batch& batch) const {
  if (services_.taps != nullptr) services_.taps->offer(pipeline_.name, component, batch);
}

void LaneRunner::advance(Stage& stage, Place work) {
  while (work->step < stage.end_step && !work->batch.rows.empty()) {
    const StepRunner& step = steps_[work->step];
    if (step.waiting() != nullptr) {
      suspend(stage, work);
      return;
    }
    const StepRunner::Entry entry = step.enter(work->batch);
    step.pure()->apply(work->batch);
    after_step(stage, work, entry);
  }
  if (stage.end_step == steps_.size()) encode(*work);
  work->lease.set(stage.account(), work->batch.bytes() + bytes_of(work->parcels));
  {
    const std::scoped_lock lock(mutex_);
    work->state = Work::State::done;
  }
  hand_on(stage);
}

void LaneRunner::suspend(Stage& stage, Place work) {
  const StepRunner& step = steps_[work->step];
  work->lease.set(stage.account(), work->batch.bytes());
  step.waiting()->apply(work->batch, [this, &stage, work, entry = step.enter(work->batch)](auto finish) {
    post([this, &stage, work, entry, finish = std::move(finish)] mutable {
      finish(work->batch);
      after_step(stage, work, entry);
      advance(stage, work);
    });
  });
}

void LaneRunner::after_step(Stage& stage, Place work, const StepRunner::Entry& entry) {
  Batch& batch = work->batch;
  steps_[work->step].leave(entry, batch);
  tap(pipeline_.steps[work->step].name, batch);
  if (!batch.postponed.empty()) {
    // Rows that one step postpones again point into none of what it has made of the rows between.
    const bool again = work->continues && work->postponing_step == work->step;
    auto keeper = again ? work->keeper : std::make_shared<Batch>(batch.split({}));
    work->keeper.reset();
    Work rest{.batch = keeper->split(std::exchange(batch.postponed, {})),
              .step = work->step,
              .receipt = work->receipt,
              .numbered = work->numbered,
              .continues = true,
              .keeper = keeper,
              .postponing_step = work->step};
    rest.batch.ack = batch.ack.share();
    rest.lease = Budget::Lease(budget_, stage.account(), rest.batch.bytes());
    work->lease.set(stage.account(), batch.bytes());
    std::unique_lock lock(mutex_);
    const auto place = stage.queue.insert(std::next(work), std::move(rest));
    lock.unlock();
    post([this, &stage, place] { start(stage, place); });
  }
  ++work->step;
}

void LaneRunner::encode(Work& work) {
  work.parcels = router_.encode(work.batch);
  // Freed here, the memory is still in this core's cache for its next batch.
  if (work.batch.refusals.empty() && !point_into_batch(work.parcels)) work.batch.release_memory();
}

void LaneRunner::hand_on(Stage& stage) {
  std::unique_lock lock(mutex_);
  if (std::exchange(stage.handing_on, true)) return;
  while (!stage.queue.empty() && stage.queue.front().state == Work::State::done && !failed()) {
    Work work = std::move(stage.queue.front());
    stage.queue.pop_front();
    lock.unlock();
    if (work.kind == Work::Kind::batch) number(stage, work);
    if (stage.end_step == steps_.size()) {
      to_sinks(std::move(work));
    } else {
      to_keyed_step(stage, std::move(work));
    }
    lock.lock();
  }
  stage.handing_on = false;
  lock.unlock();
  if (parked_ > 0) wake_parked();
}

void LaneRunner::number(Stage& stage, Work& work) {
  if (std::exchange(work.numbered, true)) return;
  if (!work.continues) stage.last_first_record = rejections_.admit(work.batch.records());
  work.receipt.first_record = stage.last_first_record;
}

void LaneRunner::to_keyed_step(Stage& stage, Work work) {
  const StepRunner& step = steps_[stage.end_step];
  KeyedStep& keyed = *step.keyed();
  Stage& next = stages_[stage.number + 1];
  const Instant now = services_.clock.now();
  const auto emit = [&](Batch batch) {
    step.emitted(batch);
    enter(next, {.batch = std::move(batch), .receipt = {now}});
  };
  switch (work.kind) {
    case Work::Kind::batch: {
      const StepRunner::Entry entry = step.enter(work.batch);
      keyed.apply(work.batch, clock_runs_ ? now : Instant(), emit);
      step.leave(entry, work.batch);
      enter(next, std::move(work));
      break;
    }
    case Work::Kind::timer:
      if (stage.timer <= now) stage.timer.reset();
      if (const auto due = keyed.next_timer(); due && *due <= now) keyed.on_timer(now, emit);
      break;
    case Work::Kind::revoke:
      keyed.revoke(work.origin);
      signal(next, work.kind, std::move(work.origin));
      break;
    case Work::Kind::flush:
      keyed.flush(emit);
      signal(next, work.kind);
      return;
  }
  if (const auto due = keyed.next_timer(); clock_runs_ && due && (!stage.timer || *due < *stage.timer)) {
    stage.timer = due;
    tasks_.post_at(*due, [this, &stage] { signal(stage, Work::Kind::timer); });
  }
}

void LaneRunner::to_sinks(Work work) {
  if (work.kind == Work::Kind::flush) {
    const std::scoped_lock lock(mutex_);
    flushed_ = true;
    flushed_changed_.notify_all();
  }
  if (work.kind != Work::Kind::batch) return;
  Ack ack = std::move(work.batch.ack);
  if (!work.batch.refusals.empty()) rejections_.reject(work.batch.refusals, ack, work.receipt);
  if (failed()) return;
  work.lease.set(sinks_account(), work.batch.bytes());
  const auto rows =
      std::make_shared<std::pair<Batch, Budget::Lease>>(std::move(work.batch), std::move(work.lease));
  send(std::move(work.parcels), rows, ack, work.receipt, budget_, sinks_account());
  ack.settle();
}

}  // namespace weir::pipeline
