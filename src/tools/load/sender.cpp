#include "tools/load/sender.hpp"

#include <algorithm>
#include <array>

#include "record/concurrent_sink.hpp"
#include "record/stamps.hpp"
#include "tools/load/lookup_sink.hpp"

namespace weir::tools::load {
namespace {

using namespace std::chrono_literals;

constexpr size_t default_connections = 512;
constexpr size_t most_threads = 256;

// How long after the schedule's end an event may be done, beyond the least that one takes, and the rate still
// count as kept.
Duration slack_of(const Schedule& schedule) { return std::max<Duration>(500ms, schedule.length() / 20); }

std::string_view digits_of(uint64_t number, Arena& arena) {
  const fmt::format_int digits(number);
  return arena.copy(std::string_view(digits.data(), digits.size()));
}

// `sequences` rise. Events whose latencies the histogram cannot tell apart are recorded as one.
void record_latencies(metrics::Histogram& histogram, const Flight& flight,
                      std::span<const uint64_t> sequences, Instant now) {
  const Duration longest = now - flight.planned(sequences.front());
  const size_t half = sequences.size() / 2;
  if (half == 0 || longest - (now - flight.planned(sequences.back())) < longest / 512) {
    histogram.record(longest, sequences.size());
    return;
  }
  record_latencies(histogram, flight, sequences.first(half), now);
  record_latencies(histogram, flight, sequences.subspan(half), now);
}

}  // namespace

Sender::Sender(const Context& context) : context_(context) {}

Sender::~Sender() { cut_off(); }

Result<std::unique_ptr<Sender>> Sender::open(const Traffic& traffic, const Context& context) {
  auto sender = std::make_unique<Sender>(context);
  const config::SinkSpec& spec = *traffic.to.spec;
  const size_t in_flight = traffic.connections.value_or(spec.limits.in_flight);
  for (bool concurrent = false; !concurrent && sender->lines_.size() < std::min(in_flight, most_threads);) {
    std::unique_ptr<Sink> sink = WEIR_TRY(spec.open_twin(context));
    if (sink == nullptr) return spec.url.node.error("{} has no twin", spec.url.shown);
    concurrent = dynamic_cast<ConcurrentSink*>(sink.get()) != nullptr;
    const size_t connections =
        concurrent && in_flight == 1 ? traffic.connections.value_or(default_connections) : in_flight;
    if (concurrent) sender->keeps_order_ = connections == 1;
    sender->lines_.push_back(Line::over(std::move(sink), spec.limits.batch_size, connections, *sender));
  }
  return sender;
}

void Sender::launch(const Flight& flight, std::span<const std::unique_ptr<Watcher>> watchers) {
  flight_ = &flight;
  watchers_ = watchers;
  makes_all_events_ = std::ranges::any_of(watchers, &Watcher::needs_all_events);
  stop_ = {};
  next_ = 0;
  tally_ = {.planned = flight.share.among(flight.schedule.count()), .elapsed = flight.schedule.length()};
  latency_ = std::make_unique<metrics::Histogram>();
  quickest_ = 1h;
  earlier_misses_ = context_.metrics.counter(misses_metric).value();
  working_ = lines_.size();
  for (const auto& line : lines_) {
    threads_.emplace_back([this, &line, stop = stop_.get_token()] {
      pthread_setname_np(pthread_self(), "weir-send");
      const Status served = serve(*line, stop);
      if (!served && stop_.request_stop()) {
        const std::scoped_lock lock(mutex_);
        failure_ = served;
      }
      if (!served) std::ignore = line->finish(stop);  // only to settle what is under way
      --working_;
    });
  }
}

Status Sender::land() {
  threads_.clear();
  return std::exchange(failure_, {});
}

Status Sender::serve(Line& line, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const size_t room = line.room();
    if (const Range range = take(room); range.begin < range.end) {
      Batch batch = WEIR_TRY(make(range));
      if (!batch.rows.empty()) WEIR_TRY(line.send(std::move(batch), stop));
      if (range.end - range.begin == room * flight_->share.of) continue;  // more may be due already
    }
    const uint64_t next = next_;
    if (next == flight_->schedule.count()) break;
    WEIR_TRY(line.wait(line.room() == 0 ? Instant::max() : flight_->planned(flight_->first_sequence + next),
                       stop));
  }
  return line.finish(stop);
}

Sender::Range Sender::take(size_t room) {
  const Duration elapsed = Clock::system().now() - flight_->start;
  const uint64_t due = room == 0 || elapsed < 0s ? 0 : flight_->schedule.due_by(elapsed);
  Range range{next_, 0};
  do {
    range.end = std::clamp(due, range.begin, range.begin + (room * flight_->share.of));
  } while (!next_.compare_exchange_weak(range.begin, range.end));
  return range;
}

Result<Batch> Sender::make(Range range) const {
  const Flight& flight = *flight_;
  Batch batch;
  batch.lane = context_.lane;
  batch.rows.reserve(range.end - range.begin);
  std::array stamps{Header{test_run_header, context_.lane.run()}, Header{test_time_header},
                    Header{test_sequence_header}};
  int64_t stamped_ms = -1;
  for (uint64_t index = range.begin; index < range.end; ++index) {
    if (!makes_all_events_ && !flight.share.has(index)) continue;
    const uint64_t sequence = flight.first_sequence + index;
    const int64_t planned_ms = to_milliseconds(flight.start_since_epoch + flight.schedule.time_of(index));
    if (std::exchange(stamped_ms, planned_ms) != planned_ms)
      stamps[1].value = digits_of(planned_ms, batch.arena());
    stamps[2].value = digits_of(sequence, batch.arena());
    const auto carried = std::span(stamps).first(flight.numbered ? 3 : 2);
    batch.rows.push_back(WEIR_TRY(flight.events->make(index, sequence, carried, batch)));
  }
  for (const auto& watcher : watchers_) WEIR_TRY(watcher->expect(batch.rows));
  if (makes_all_events_) {
    std::erase_if(batch.rows, [&](const Row& row) {
      return !flight.share.has(sequence_of(row) - flight.first_sequence);
    });
  }
  return batch;
}

void Sender::settle(std::span<const uint64_t> sequences, const Status& outcome) {
  const Instant now = Clock::system().now();
  for (const auto& watcher : watchers_) watcher->settle(sequences, outcome.has_value());
  if (sequences.empty() || (!outcome && stop_.stop_requested())) return;  // cut off: not sent, and no error
  const std::scoped_lock lock(mutex_);
  tally_.elapsed = std::max(tally_.elapsed, now - flight_->start);
  quickest_ = std::min(quickest_, now - flight_->planned(sequences.back()));
  if (now > flight_->end() + quickest_ + slack_of(flight_->schedule)) tally_.overdue += sequences.size();
  if (outcome) {
    tally_.sent += sequences.size();
    record_latencies(*latency_, *flight_, sequences, now);
  } else {
    tally_.add_errors(sequences.size(), outcome.error().message);
    if (throttle_.allows()) log::warning("{}: {}", context_.component, outcome.error().message);
  }
}

void Sender::count_bytes(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  tally_.bytes += bytes;
}

void Sender::count_retry(const Error& error) {
  if (throttle_.allows()) log::warning("{}: {} (retrying)", context_.component, error.message);
  const std::scoped_lock lock(mutex_);
  ++tally_.retries;
  tally_.add_errors(0, error.message);
}

Tally Sender::tally() const {
  const std::scoped_lock lock(mutex_);
  Tally whole = tally_;
  whole.latency = latency_->distribution();
  whole.misses = context_.metrics.counter(misses_metric).value() - earlier_misses_;
  return whole;
}

}  // namespace weir::tools::load
