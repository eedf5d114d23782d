#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/function_ref.hpp"
#include "pipeline/ages.hpp"
#include "pipeline/budget.hpp"
#include "pipeline/meter.hpp"
#include "record/sink.hpp"

namespace weir::pipeline {

/// What the runtime knows of a batch besides its rows.
struct Receipt {
  Instant arrived;
  uint64_t first_record = 0;  ///< In the lane's `FailureWindow`.
};

/// An encoded part of a batch, waiting for one connection.
struct Delivery {
  std::unique_ptr<Parcel> parcel;
  Budget::Lease lease;
  std::shared_ptr<const void> rows;  ///< Keeps the batch, if messages point into it.
  Ack ack;
  Receipt receipt;
  SendTimes sent;
};

/// Spaces the writes of all of a sink's connections to a number of records a second.
class Pace {
 public:
  explicit Pace(std::optional<double> rate) : rate_(rate) {}

  /// How long to wait before writing `records`.
  Duration delay(size_t records, Instant now);

 private:
  const std::optional<double> rate_;
  std::mutex mutex_;
  Instant next_;
};

/// The I/O thread of one connection to a sink. It joins waiting deliveries into writes, retries them, and
/// holds their acknowledgements until the sink has committed them.
class SinkWriter {
 public:
  /// Called on the writer's thread.
  struct Listener {
    std::function<void(std::vector<Refusal>, const Ack&, const Receipt&)> refused;
    std::function<void(Error)> failed;
  };

  SinkWriter(std::unique_ptr<Sink> sink, const Context& context, size_t batch_size, Pace& pace,
             ErrorLog& errors, Listener listener);
  /// Cancels, aborts the open unit, and fails every acknowledgement that is still held.
  ~SinkWriter() = default;

  const Sink& sink() const { return *sink_; }
  const Ages& ages() const { return ages_; }

  void push(Delivery delivery);

  /// Waits until all that was pushed is written. False if the writer failed or `cancel` came first.
  bool wait_until_written(const std::stop_token& cancel);
  /// Commits what is written, and waits. A unit that is due only at the end needs a `complete` input.
  bool commit(bool complete, const std::stop_token& cancel);

  /// From any thread: makes the thread end.
  void cancel() { stop_.request_stop(); }
  /// Makes the thread end, and waits for it. Pushing stays harmless.
  void stop();

 private:
  enum class Request : uint8_t { none, commit_if_due_sometime, commit };

  void run(const std::stop_token& stop);
  Status serve(const std::stop_token& stop);
  Status write_next(const std::stop_token& stop);
  void linger(const std::stop_token& stop);
  void retire_written();
  Status commit_unit(const std::stop_token& stop);
  Status retry(FunctionRef<Status()> attempt, const std::stop_token& stop);
  bool wait_until_idle(const std::stop_token& cancel);

  std::unique_ptr<Sink> sink_;
  const Clock& clock_;
  const size_t batch_size_;
  Pace& pace_;
  ErrorLog& errors_;
  const Listener listener_;
  metrics::Counter& delivered_;
  metrics::Counter& bytes_;
  metrics::Histogram& latency_;
  const Ages ages_;

  std::mutex mutex_;
  std::condition_variable_any work_;
  std::condition_variable_any idle_;
  std::vector<Delivery> inbox_;
  Request request_ = Request::none;
  bool busy_ = false;
  bool awaited_ = false;  // the input has ended
  bool ended_ = false;

  // The thread's own.
  std::deque<Delivery> queue_;
  size_t next_message_ = 0;  // in the first delivery
  std::vector<Message*> write_;
  struct Unit {
    bool open = false;
    Ack ack;
    uint64_t records = 0;
    std::vector<std::pair<Instant, uint64_t>> arrivals;
    SendTimes sent;
  } unit_;

  std::jthread thread_;
  std::stop_source stop_ = thread_.get_stop_source();
};

}  // namespace weir::pipeline
