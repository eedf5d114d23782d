#include "pipeline/sink_writer.hpp"

#include "base/backoff.hpp"

namespace weir::pipeline {
namespace {

constexpr size_t most_bytes_in_a_write = size_t{16} << 20;

size_t size_of(const Message& message) {
  return message.body.value_or("").size() + message.key.value_or("").size();
}

}  // namespace

Duration Pace::delay(size_t records, Instant now) {
  if (!rate_) return Duration::zero();
  // Time lost to oversleeping is made up, but a pause does not earn a burst.
  constexpr Duration slack = std::chrono::milliseconds(10);
  const std::scoped_lock lock(mutex_);
  const Instant start = std::max(next_, now - slack);
  next_ = start + Duration(static_cast<int64_t>(static_cast<double>(records) / *rate_ * 1e9));
  return start - now;
}

SinkWriter::SinkWriter(std::unique_ptr<Sink> sink, const Context& context, size_t batch_size, Pace& pace,
                       ErrorLog& errors, Listener listener)
    : sink_(std::move(sink)),
      clock_(context.clock),
      batch_size_(batch_size),
      pace_(pace),
      errors_(errors),
      listener_(std::move(listener)),
      delivered_(records_counter(context.metrics, outcome::delivered)),
      bytes_(context.metrics.counter(bytes_metric)),
      latency_(context.metrics.histogram(latency_metric)),
      ages_(context.lane, context.metrics, context.clock, end_to_end_metric),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void SinkWriter::push(Delivery delivery) {
  {
    const std::scoped_lock lock(mutex_);
    if (ended_) return;
    inbox_.push_back(std::move(delivery));
    if (std::exchange(busy_, true)) return;
  }
  work_.notify_one();
}

bool SinkWriter::wait_until_written(const std::stop_token& cancel) { return wait_until_idle(cancel); }

bool SinkWriter::commit(bool complete, const std::stop_token& cancel) {
  {
    const std::scoped_lock lock(mutex_);
    request_ = complete ? Request::commit : Request::commit_if_due_sometime;
    busy_ = true;
  }
  return wait_until_idle(cancel);
}

bool SinkWriter::wait_until_idle(const std::stop_token& cancel) {
  std::unique_lock lock(mutex_);
  awaited_ = true;
  work_.notify_one();
  return idle_.wait(lock, cancel, [&] { return !busy_ || ended_; }) && !ended_;
}

void SinkWriter::stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

void SinkWriter::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "weir-sink");
  Status status;
  try {
    status = serve(stop);
  } catch (const std::exception& error) {
    status = fatal("{}", error.what());
  }
  if (!status && !stop.stop_requested()) listener_.failed(status.error());
  std::vector<Delivery> dropped;
  {
    const std::scoped_lock lock(mutex_);
    ended_ = true;
    dropped.swap(inbox_);
  }
  idle_.notify_all();
  queue_.clear();
  unit_.ack.fail();
}

Status SinkWriter::serve(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const std::optional<Instant> due = unit_.open ? sink_->commit_due() : std::nullopt;
    if (due && *due <= clock_.now()) {
      WEIR_TRY(commit_unit(stop));
      continue;
    }
    std::unique_lock lock(mutex_);
    for (Delivery& delivery : inbox_) queue_.push_back(std::move(delivery));
    inbox_.clear();
    if (!queue_.empty()) {
      lock.unlock();
      WEIR_TRY(write_next(stop));
      linger(stop);
    } else if (const Request request = std::exchange(request_, Request::none); request != Request::none) {
      lock.unlock();
      if (request == Request::commit || sink_->commit_due()) WEIR_TRY(commit_unit(stop));
    } else {
      busy_ = false;
      idle_.notify_all();
      if (due) {
        work_.wait_for(lock, stop, *due - clock_.now(), [&] { return busy_; });
      } else {
        work_.wait(lock, stop, [&] { return busy_; });
      }
    }
  }
  return {};
}

// When no source is waiting for acknowledgements, a pause lets deliveries gather. Waking this thread for each
// one costs a tenth of the time of a fast run.
void SinkWriter::linger(const std::stop_token& stop) {
  if (!queue_.empty() || (unit_.ack.awaited() && sink_->commit_due())) return;
  std::unique_lock lock(mutex_);
  work_.wait_for(lock, stop, std::chrono::milliseconds(2), [&] { return awaited_ || inbox_.size() > 16; });
}

Status SinkWriter::write_next(const std::stop_token& stop) {
  write_.clear();
  size_t records = 0;
  size_t bytes = 0;
  const auto take = [&](Message& message) {
    if (!write_.empty() && (records + message.rows > batch_size_ || bytes >= most_bytes_in_a_write))
      return false;
    write_.push_back(&message);
    records += message.rows;
    bytes += size_of(message);
    return true;
  };
  size_t finished = 0;
  for (; finished < queue_.size(); ++finished, next_message_ = 0) {
    std::vector<Message>& messages = queue_[finished].parcel->messages;
    while (next_message_ < messages.size() && take(messages[next_message_])) ++next_message_;
    if (next_message_ < messages.size()) break;
  }

  const Duration delay = pace_.delay(records, clock_.now());
  if (delay > Duration::zero() && !sleep_for(delay, stop)) return {};
  WEIR_TRY(retry(
      [&] {
        std::erase_if(write_,
                      [](const Message* message) { return message->state != Message::State::pending; });
        return write_.empty() ? Status() : sink_->write(write_, stop);
      },
      stop));
  bytes_.add(bytes);
  unit_.open = true;
  for (; finished > 0; --finished) retire_written();
  return {};
}

// Moves the first delivery's acknowledgement into the open unit, and frees its memory.
void SinkWriter::retire_written() {
  Delivery delivery = std::move(queue_.front());
  queue_.pop_front();
  uint64_t written = 0;
  std::vector<Refusal> refusals;
  for (Message& message : delivery.parcel->messages) {
    if (message.state == Message::State::refused) {
      WEIR_ASSERT(message.row != nullptr);
      refusals.push_back({*message.row, std::move(*message.reason)});
    } else {
      written += message.rows;
    }
  }
  if (!refusals.empty()) listener_.refused(std::move(refusals), delivery.ack, delivery.receipt);
  unit_.ack.merge(std::move(delivery.ack));
  unit_.records += written;
  unit_.sent.append_range(delivery.sent);
  if (sink_->commit_due()) {
    unit_.arrivals.emplace_back(delivery.receipt.arrived, written);
  } else {
    latency_.record(clock_.now() - delivery.receipt.arrived,
                    written);  // or the list would grow with the input
  }
}

Status SinkWriter::commit_unit(const std::stop_token& stop) {
  WEIR_TRY(retry([&] { return sink_->commit(stop); }, stop));
  const Instant now = clock_.now();
  for (const auto& [arrived, records] : unit_.arrivals) latency_.record(now - arrived, records);
  delivered_.add(std::exchange(unit_.records, 0));
  ages_.record(std::exchange(unit_.sent, {}));
  unit_.arrivals.clear();
  unit_.open = false;
  unit_.ack.settle();
  return {};
}

Status SinkWriter::retry(FunctionRef<Status()> attempt, const std::stop_token& stop) {
  for (Backoff backoff;;) {
    Status status = attempt();
    if (status || status.error().kind != ErrorKind::unavailable || stop.stop_requested()) return status;
    errors_.report(status.error());
    if (!sleep_for(backoff.next(), stop)) return status;
  }
}

}  // namespace weir::pipeline
