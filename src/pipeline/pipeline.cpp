#include "pipeline/pipeline.hpp"

#include <map>

#include "base/backoff.hpp"
#include "pipeline/test_lanes.hpp"
#include "record/pass_on.hpp"

namespace weir::pipeline {

Pipeline::Pipeline(std::shared_ptr<const Definition> definition, const Services& services, const Lane& lane)
    : definition_(std::move(definition)),
      services_(services),
      lane_(lane),
      publishing_(
          definition_->publishing.value_or(is_finite() ? Publishing::at_end : Publishing::as_it_goes)),
      contexts_(services, definition_->name, lane, publishing_),
      source_context_(contexts_.add(source_name)),
      errors_(source_context_),
      lag_(source_context_.metrics.gauge(lag_metric)),
      runner_(std::make_unique<LaneRunner>(*definition_, services, lane, publishing_,
                                           [this](const Error&) { drain(); })) {}

Result<std::unique_ptr<Pipeline>> Pipeline::open(std::shared_ptr<const Definition> definition,
                                                 const Services& services, const Lane& lane) {
  auto pipeline = std::make_unique<Pipeline>(std::move(definition), services, lane);
  const config::SourceSpec& source = *pipeline->definition_->source.spec;
  const Context& context = pipeline->source_context_;
  pipeline->source_ = WEIR_TRY(lane.is_production() ? source.open(context) : source.open_twin(context));
  WEIR_TRY(pipeline->runner_->open(std::bind_front(&Pipeline::send_to_test_lane, pipeline.get())));
  if (lane.is_production()) {
    services.production->add(pipeline->definition_);
    pipeline->test_lanes_ = std::make_unique<TestLanes>(pipeline->definition_, services, context.metrics);
  }
  return pipeline;
}

Pipeline::~Pipeline() { abandon(); }

void Pipeline::abandon() {
  stop_reading_.request_stop();
  abandon_.request_stop();
  const std::scoped_lock lock(mutex_);
  if (runner_ != nullptr) runner_->halt();
}

void Pipeline::start(std::function<void()> on_end) {
  if (test_lanes_ != nullptr) test_lanes_->start();
  thread_ = std::jthread([this, on_end = std::move(on_end)] {
    pthread_setname_np(pthread_self(), "weir-source");
    result_ = run();
    ended_ = true;
    if (on_end) on_end();
  });
}

Status Pipeline::wait() {
  if (thread_.joinable()) thread_.join();
  return result_;
}

void Pipeline::wait_until_quiet(Duration timeout) {
  std::unique_lock lock(mutex_);
  quiet_changed_.wait_for(lock, timeout, [&] { return quiet_; });
}

Status Pipeline::run() {
  const Status input = read();
  const bool cut_short = stop_reading_.stop_requested() && is_finite();
  const std::stop_token cancel = abandon_.get_token();
  std::unique_lock lock(mutex_);
  taking_offers_ = false;
  lock.unlock();

  const Status output = runner_->finish(input && !cut_short);
  lock.lock();
  std::unique_ptr<TestLanes> test_lanes = std::move(test_lanes_);
  lock.unlock();
  test_lanes.reset();
  lock.lock();
  std::unique_ptr<LaneRunner> runner = std::move(runner_);
  lock.unlock();
  runner->stop();
  lock.lock();
  quiet_ = true;
  quiet_changed_.notify_all();
  lock.unlock();
  runner.reset();
  {
    std::unique_lock acks(open_acks_->mutex);
    open_acks_->none.wait(acks, cancel, [&] { return open_acks_->count == 0; });
  }
  const Status closed = source_ == nullptr ? Status() : source_->close(cancel);
  source_.reset();

  WEIR_TRY(output);
  WEIR_TRY(input);
  if (cut_short) return fatal("interrupted before the end of its input");
  return closed;
}

Status Pipeline::read() {
  const std::stop_token stop = stop_reading_.get_token();
  if (source_ == nullptr) {
    ready();
    while (sleep_for(std::chrono::hours(1), stop)) {
    }
    return {};
  }
  for (Backoff backoff;;) {
    const Instant started = services_.clock.now();
    Status status;
    try {
      status = source_->run(*this, stop);
    } catch (const std::exception& error) {
      status = fatal("{}", error.what());
    }
    if (status || status.error().kind != ErrorKind::unavailable) return status;
    if (stop.stop_requested()) return {};
    ready_ = false;
    errors_.report(status.error());
    if (services_.clock.now() - started > std::chrono::minutes(1)) backoff.reset();
    if (!sleep_for(backoff.next(), stop)) return {};
  }
}

void Pipeline::ready() {
  if (ready_.exchange(true) || definition_->name.empty() || is_finite() || !lane_.is_production()) return;
  log::info("{}: ready, reading {}", definition_->name, definition_->source.spec->url.shown);
}

bool Pipeline::wait_for_room(Duration timeout) {
  return runner_->wait_for_room(timeout, stop_reading_.get_token());
}

void Pipeline::drive(FunctionRef<bool()> read_one) {
  for (bool more = true; more && !stop_reading_.stop_requested();) {
    if (!wait_for_room(std::chrono::seconds(1))) continue;
    std::promise<bool> paused;
    std::future<bool> has_more = paused.get_future();
    read_on_workers(read_one, std::move(paused));
    more = has_more.get();
  }
}

// Each read queues behind the batch that the last one pushed, so the worker that read a batch also takes it.
void Pipeline::read_on_workers(FunctionRef<bool()> read_one, std::promise<bool> paused) {
  services_.workers.post([this, read_one, paused = std::move(paused)] mutable {
    try {
      const bool more = read_one();
      if (more && !stop_reading_.stop_requested() && wait_for_room(Duration::zero())) {
        read_on_workers(read_one, std::move(paused));
      } else {
        paused.set_value(more);
      }
    } catch (...) {
      paused.set_exception(std::current_exception());
    }
  });
}

void Pipeline::set_progress(uint64_t done, uint64_t total) {
  if (total > 0) progress_ = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
}

std::optional<double> Pipeline::progress() const {
  const double share = progress_;
  return share < 0 ? std::nullopt : std::optional(share);
}

bool Pipeline::admits(const Lane& lane, size_t records) {
  return lane == lane_ || (test_lanes_ != nullptr && test_lanes_->admits(lane, records));
}

bool Pipeline::has_room_for(const Lane& lane) {
  if (lane == lane_ || test_lanes_ == nullptr) return wait_for_room(Duration::zero());
  return !test_lanes_->is_full(lane);
}

void Pipeline::push(Batch batch) {
  count_ack(batch.ack);  // a test sender, too, is answered before the source is closed
  if (test_lanes_ != nullptr && !batch.lane.is_production()) {
    test_lanes_->push(std::move(batch));
    return;
  }
  split_off_other_lanes(batch);
  runner_->push(std::move(batch));
}

bool Pipeline::is_full() {
  const std::scoped_lock lock(mutex_);
  return taking_offers_ && !runner_->wait_for_room(Duration::zero(), {});
}

bool Pipeline::offer(Batch batch, size_t first_step) {
  const std::scoped_lock lock(mutex_);
  if (!taking_offers_ || !runner_->wait_for_room(Duration::zero(), {})) return false;
  runner_->push(std::move(batch), first_step);
  return true;
}

void Pipeline::send_to_test_lane(Batch batch, size_t first_step) {
  const std::scoped_lock lock(mutex_);
  if (test_lanes_ != nullptr) test_lanes_->push(std::move(batch), first_step);
}

void Pipeline::count_ack(Ack& ack) {
  if (!ack.awaited()) return;
  {
    const std::scoped_lock lock(open_acks_->mutex);
    ++open_acks_->count;
  }
  // In front of the source's own, so that it has heard by the time the count falls.
  ack = Ack([open = open_acks_, source = std::move(ack)](const Outcome& outcome) mutable {
    pass_on(outcome, source);
    const std::scoped_lock lock(open->mutex);
    if (--open->count == 0) open->none.notify_all();
  });
}

// Runs can share a twin, so a test lane passes over the records of the others. One with no header is its own.
void Pipeline::split_off_other_lanes(Batch& batch) {
  std::map<std::string_view, std::vector<Row>> by_run;
  std::erase_if(batch.rows, [&](const Row& row) {
    const std::optional<std::string_view> run = test_run_of(*row.envelope);
    if (!run || (!lane_.is_production() && *run == lane_.run())) [[likely]]
      return false;
    if (test_lanes_ != nullptr) by_run[*run].push_back(row);
    return true;
  });
  for (auto& [run, rows] : by_run) {
    Batch part = batch.split(std::move(rows));
    part.lane = Lane::test(std::string(run));
    part.keep_alive(nullptr, batch.bytes());  // it pins the whole of the batch
    test_lanes_->push(std::move(part));
  }
}

}  // namespace weir::pipeline
