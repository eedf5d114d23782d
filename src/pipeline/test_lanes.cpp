#include "pipeline/test_lanes.hpp"

#include <algorithm>
#include <ranges>

#include "base/secret.hpp"
#include "pipeline/affinity.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/twins.hpp"

namespace weir::pipeline {
namespace {

using State = state::Participant::State;

// How long a lane may take to drain, which a twin that is down would otherwise drag out for ever.
constexpr Duration patience = std::chrono::seconds(3);
// Ended runs whose metrics can still be scraped.
constexpr ptrdiff_t remembered_runs = 4;

// `data/` and `data.jsonl` differ, but their twins overlap, and test records would go round for ever.
Status check_for_loop(const Definition& pipeline, const Lane& lane) {
  for (const auto& read : pipeline.source.spec->twins(lane)) {
    const std::string input = read->address();
    for (const config::SinkSpec* sink : pipeline.outputs()) {
      for (const auto& written : sink->twins(lane)) {
        const std::string output = written->address();
        const bool within_folder =
            input.ends_with('/') && !read->place().empty() && output.starts_with(input);
        if (output == input || within_folder)
          return fatal("the twin of {} is also that of the input, {}; name another with `twin:`",
                       sink->url.shown, input);
      }
    }
  }
  return {};
}

}  // namespace

TestLanes::TestLanes(std::shared_ptr<const Definition> definition, const Services& services,
                     const metrics::Scope& source_metrics)
    : definition_(std::move(definition)),
      services_(services),
      source_metrics_(source_metrics.with("lane", "test")) {}

TestLanes::~TestLanes() {
  subscription_.reset();
  for (metrics::Gauge* gauge : announced_) gauge->set(0);
  for (TestLane& lane : lanes_) lane.thread.request_stop();
  lanes_.clear();
}

void TestLanes::announce_twins() {
  const std::vector<const config::SinkSpec*> outputs = definition_->outputs();
  for (const config::EndpointSpec* endpoint : definition_->endpoints()) {
    for (const auto& twin : endpoint->twins(Lane::test("RUN"))) {
      const metrics::Scope scope =
          metrics::Scope(services_.metrics)
              .with("pipeline", definition_->name)
              .with("role", std::ranges::contains(outputs, endpoint) ? "write" : "use")
              .with("address", redact(twin->address()))
              .with("twin_of", redact(endpoint->url.shown));
      announced_.emplace_back(&scope.gauge(twin_metric))->set(1);
    }
  }
}

void TestLanes::start() {
  if (definition_->test_lane) announce_twins();
  if (services_.runs != nullptr && (definition_->test_lane || !services_.runs->affinity.empty())) {
    subscription_ = services_.runs->subscribe(std::bind_front(&TestLanes::add, this));
  }
}

void TestLanes::add(const std::shared_ptr<const state::OpenRun>& run) {
  if (!definition_->test_lane && run->kind() != "mirror") return;
  std::unique_lock lock(mutex_);
  if (std::ranges::count_if(lanes_, &TestLane::over) > remembered_runs) {
    const auto oldest = std::ranges::find_if(lanes_, &TestLane::over);
    const std::string id = oldest->run->id();
    lanes_.erase(oldest);
    if (id != run->id() &&
        std::ranges::none_of(lanes_, [&](const TestLane& lane) { return lane.run->id() == id; })) {
      services_.metrics.forget({{"pipeline", definition_->name}, {"run", id}});
    }
  }
  TestLane& lane = lanes_.emplace_back(run);
  lock.unlock();
  report(lane, State::preparing);
  lane.thread = std::jthread([this, &lane](const std::stop_token& stop) {
    if (const Status served = serve(lane, stop); !served) {
      log::warning("{}: test run {}: {}", definition_->name, lane.run->id(), served.error().message);
      report(lane, State::failed, served.error().message);
    }
    end_opening(lane, nullptr);
    const std::scoped_lock ending(mutex_);
    lane.over = true;
  });
}

Status TestLanes::serve(TestLane& lane, const std::stop_token& stop) {
  // Requested when the run ends, the lane fails, or the pipeline stops.
  std::stop_source ending;
  const std::stop_callback on_stop(stop, [&] { ending.request_stop(); });
  const std::jthread sentry([&](const std::stop_token& done) {
    lane.run->wait(done);
    ending.request_stop();
  });

  const Lane test = Lane::test(lane.run->id(), lane.run->opened_ms());
  WEIR_TRY(check_for_loop(*definition_, test));
  const auto in_process = services_.production->all();
  Endpoints production;
  for (const auto& definition : in_process) production.append_range(definition->endpoints());
  const auto prepare = [&] {
    return prepare_twins(services_.runs->store(), definition_->endpoints(), test, definition_->file,
                         production, ending.get_token());
  };
  // An idle connection to the store learns only now that an outage has broken it.
  const Status prepared = prepare();
  WEIR_TRY(!prepared && prepared.error().kind == ErrorKind::unavailable ? prepare() : prepared);
  const auto in_lane =
      lane.run->kind() == "mirror" ? for_mirror_run(definition_, *services_.runs) : definition_;
  const std::shared_ptr<Pipeline> pipeline = WEIR_TRY(Pipeline::open(in_lane, services_, test));
  pipeline->start([ending] mutable { ending.request_stop(); });
  end_opening(lane, lane.run->is_open() ? pipeline : nullptr);
  while (!pipeline->is_ready() && sleep_for(std::chrono::milliseconds(5), ending.get_token())) {
  }
  if (!ending.stop_requested()) {
    report(lane, State::ready);
    log::info("{}: serving test run {}", definition_->name, test.run());
    lane.run->wait(ending.get_token());
  }
  {
    const std::scoped_lock lock(mutex_);
    lane.pipeline.reset();
  }
  if (pipeline->ended()) WEIR_TRY(pipeline->wait());

  const state::Run::State how = lane.run->state();
  if (how == state::Run::State::open || how == state::Run::State::closed) {
    pipeline->drain();
    pipeline->wait_until_quiet(patience);
  }
  pipeline->abandon();
  pipeline->wait_until_quiet(std::chrono::hours(1));
  report(lane, State::stopped);
  log::info("{}: left test run {}, which is {}", definition_->name, test.run(), name_of(how));
  std::ignore = pipeline->wait();  // being cut short is no failure here
  return {};
}

void TestLanes::report(const TestLane& lane, State state, std::string detail) const {
  services_.runs->report(lane.run->id(), {definition_->name, state, std::move(detail)});
}

// What has waited goes first, also what comes meanwhile. Without a pipeline it is discarded.
void TestLanes::end_opening(TestLane& lane, const std::shared_ptr<Pipeline>& pipeline) {
  std::unique_lock lock(mutex_);
  while (!lane.waiting.empty()) {
    auto waiting = std::exchange(lane.waiting, {});
    lock.unlock();
    for (auto& [batch, first_step] : waiting) {
      const Lane test = batch.lane;
      const size_t records = batch.rows.size();
      if (pipeline == nullptr || !pipeline->offer(std::move(batch), first_step))
        discard(records, test, pipeline == nullptr ? "its lane did not open" : "its lane is full");
    }
    waiting.clear();
    lock.lock();
  }
  lane.opening = false;
  lane.pipeline = pipeline;
}

std::expected<TestLanes::TestLane*, std::string> TestLanes::find(const Lane& lane) {
  for (TestLane& candidate : lanes_ | std::views::reverse) {
    if (candidate.run->id() != lane.run() || !candidate.run->is_open()) continue;
    if (candidate.opening || candidate.pipeline != nullptr) return &candidate;
    return std::unexpected("its lane has failed");
  }
  return std::unexpected(
      fmt::format("it is not open in {}{}", services_.store_name,
                  definition_->test_lane ? "" : ", or the pipeline lacks test_lane: true"));
}

bool TestLanes::admits(const Lane& lane, size_t records) {
  const std::scoped_lock lock(mutex_);
  const auto found = find(lane);
  if (!found) discard(records, lane, found.error());
  return found.has_value();
}

bool TestLanes::is_full(const Lane& lane) {
  std::unique_lock lock(mutex_);
  const auto found = find(lane);
  if (!found) return false;
  if ((*found)->opening) return (*found)->waiting_bytes >= definition_->buffer.bytes;
  const std::shared_ptr<Pipeline> pipeline = (*found)->pipeline;
  lock.unlock();
  return pipeline->is_full();
}

void TestLanes::push(Batch batch, size_t first_step) {
  const Lane lane = batch.lane;
  const size_t records = batch.rows.size();
  std::unique_lock lock(mutex_);
  const auto found = find(lane);
  if (!found) {
    discard(records, lane, found.error());
    return;
  }
  TestLane& own = **found;
  if (own.opening && own.waiting_bytes < definition_->buffer.bytes) {
    own.waiting_bytes += batch.bytes();
    own.waiting.emplace_back(std::move(batch), first_step);
    return;
  }
  const std::shared_ptr<Pipeline> pipeline = own.pipeline;
  lock.unlock();
  if (pipeline == nullptr || !pipeline->offer(std::move(batch), first_step))
    discard(records, lane, "its lane is full");
}

void TestLanes::discard(size_t records, const Lane& lane, std::string_view why) {
  // Without the run as a label: senders choose those, and there would be no end to them.
  records_counter(source_metrics_, outcome::discarded).add(records);
  if (throttle_.allows()) {
    log::warning("{}: discarding records of test run \"{}\", because {}", definition_->name,
                 abbreviate(lane.run(), 80), why);
  }
}

}  // namespace weir::pipeline
