#include "pipeline/pipeline.hpp"

#include "base/backoff.hpp"
#include "record/pass_on.hpp"

namespace weir::pipeline {
namespace {

Publishing publishing_of(const Definition& definition) {
  return definition.publishing.value_or(definition.source.spec->bounded() ? Publishing::at_end
                                                                          : Publishing::as_it_goes);
}

}  // namespace

Pipeline::Pipeline(std::shared_ptr<const Definition> definition, const Services& services)
    : definition_(std::move(definition)),
      services_(services),
      publishing_(publishing_of(*definition_)),
      contexts_(services, definition_->name, Lane::production(), publishing_),
      source_context_(contexts_.add(source_name)),
      errors_(source_context_),
      lag_(source_context_.metrics.gauge(lag_metric)),
      production_(std::make_unique<LaneRunner>(*definition_, services, Lane::production(), publishing_,
                                               [this](const Error&) { drain(); })) {}

Result<std::unique_ptr<Pipeline>> Pipeline::open(std::shared_ptr<const Definition> definition,
                                                 const Services& services) {
  auto pipeline = std::make_unique<Pipeline>(std::move(definition), services);
  pipeline->source_ = WEIR_TRY(pipeline->definition_->source.spec->open(pipeline->source_context_));
  WEIR_TRY(pipeline->production_->open());
  return pipeline;
}

Pipeline::~Pipeline() { abandon(); }

void Pipeline::abandon() {
  stop_reading_.request_stop();
  abandon_.request_stop();
}

void Pipeline::start(std::function<void()> on_end) {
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

Status Pipeline::run() {
  const Status input = read();
  const bool cut_short = stop_reading_.stop_requested() && definition_->source.spec->bounded();
  const bool complete = input && !cut_short;
  const std::stop_token cancel = abandon_.get_token();

  const Status output = production_->finish(complete, cancel);
  production_.reset();
  for (auto& [lane, runner] : test_lanes_) {
    // A twin that is down must not keep production's positions from being committed.
    std::stop_source patience;
    const std::jthread timer([&](const std::stop_token& done) {
      if (sleep_for(std::chrono::seconds(2), done)) patience.request_stop();
    });
    if (runner != nullptr) static_cast<void>(runner->finish(complete, patience.get_token()));
    runner.reset();
  }
  {
    std::unique_lock lock(open_acks_->mutex);
    open_acks_->none.wait(lock, cancel, [&] { return open_acks_->count == 0; });
  }
  const Status closed = source_->close(cancel);
  source_.reset();

  WEIR_TRY(output);
  WEIR_TRY(input);
  if (cut_short) return fatal("interrupted before the end of its input");
  return closed;
}

Status Pipeline::read() {
  const std::stop_token stop = stop_reading_.get_token();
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
  if (ready_.exchange(true) || definition_->name.empty() || definition_->source.spec->bounded()) return;
  log::info("{}: ready, reading {}", definition_->name, definition_->source.spec->url.shown);
}

bool Pipeline::wait_for_room(Duration timeout) {
  return production_->wait_for_room(timeout, stop_reading_.get_token());
}

void Pipeline::set_progress(uint64_t done, uint64_t total) {
  if (total > 0) progress_ = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
}

std::optional<double> Pipeline::progress() const {
  const double share = progress_;
  return share < 0 ? std::nullopt : std::optional(share);
}

void Pipeline::push(Batch batch) {
  if (!batch.lane.is_production()) {
    push_test_batch(std::move(batch));
    return;
  }
  split_off_test_records(batch);
  count_ack(batch.ack);
  production_->push(std::move(batch));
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

void Pipeline::split_off_test_records(Batch& batch) {
  std::map<Lane, std::vector<Row>> by_lane;
  std::erase_if(batch.rows, [&](const Row& row) {
    if (row.envelope->headers.empty()) [[likely]]
      return false;
    Lane lane = Lane::of(*row.envelope);
    if (lane.is_production()) return false;
    by_lane[std::move(lane)].push_back(row);
    return true;
  });
  for (auto& [lane, rows] : by_lane) {
    Batch part = batch.split(std::move(rows));
    part.lane = lane;
    part.keep_alive(nullptr, batch.bytes());  // it pins the whole of the batch
    push_test_batch(std::move(part));
  }
}

void Pipeline::push_test_batch(Batch batch) {
  LaneRunner* runner = test_lane_for(batch.lane, batch.rows.size());
  if (runner == nullptr) return;
  if (runner->wait_for_room(Duration::zero(), {})) {
    runner->push(std::move(batch));
  } else {
    discard(batch.rows.size(), batch.lane, "its lane is full");
  }
}

LaneRunner* Pipeline::test_lane_for(const Lane& lane, size_t records) {
  if (!services_.is_run_open || !services_.is_run_open(lane.run())) {
    discard(records, lane, fmt::format("it is not open in {}", services_.store_name));
    return nullptr;
  }
  if (!definition_->test_lane) {
    discard(records, lane, "the pipeline does not have test_lane: true");
    return nullptr;
  }
  const std::scoped_lock lock(test_lanes_mutex_);
  const auto [place, added] = test_lanes_.try_emplace(lane);
  std::unique_ptr<LaneRunner>& runner = place->second;
  if (added) {
    const auto stopped = [this, lane](const Error& error) {
      log::warning("{}: test run {}: {}", definition_->name, lane.run(), error.message);
    };
    runner = std::make_unique<LaneRunner>(*definition_, services_, lane, publishing_, stopped);
    if (const Status opened = runner->open(); !opened) {
      stopped(opened.error());
      runner.reset();
    }
  }
  if (runner != nullptr && !runner->failed()) return runner.get();
  discard(records, lane, "its lane has stopped");
  return nullptr;
}

void Pipeline::discard(size_t records, const Lane& lane, std::string_view why) {
  // Without the run as a label: senders choose those, and there would be no end to them.
  records_counter(source_context_.metrics.with("lane", std::string(lane.kind())), outcome::discarded)
      .add(records);
  if (discard_throttle_.allows()) {
    log::warning("{}: discarding records of test run \"{}\", because {}", definition_->name,
                 abbreviate(lane.run(), 80), why);
  }
}

}  // namespace weir::pipeline
