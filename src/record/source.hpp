#pragma once

#include <cstdint>
#include <stop_token>
#include <string_view>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "record/batch.hpp"

namespace weir {

/// The runtime as a source sees it. Any of the source's threads may call it, until `Source::run` returns.
class Inlet {
 public:
  /// Says that the source is listening, subscribed or otherwise able to take records.
  virtual void ready() = 0;

  /// False once the pipeline has failed or been abandoned. A source that reads on through a drain must ask.
  virtual bool is_running() const { return true; }

  /// Back-pressure: ask before reading more. Waits up to `timeout`, or until the source is told to stop.
  virtual bool wait_for_room(Duration timeout) = 0;

  /// Never blocks. Rows whose envelope makes them test records are split off into their own lanes, and never
  /// hold up the batch's acknowledgement. A source that answers test records itself sets `Batch::lane`.
  virtual void push(Batch batch) = 0;

  /// Whether records of this lane are being processed now. If not, `records` are counted as discarded.
  virtual bool admits(const Lane& lane, size_t records) = 0;

  /// Whether a batch of this lane would be taken now. A test lane that is full sheds what is pushed to it.
  virtual bool has_room_for(const Lane& /*lane*/) { return wait_for_room(Duration::zero()); }

  /// Keyed steps drop what they hold from this origin, as another process has taken it over.
  virtual void revoke(std::string_view origin) = 0;

  /// Counts and logs a failure that the source will get over by itself.
  virtual void report(const Error& error) = 0;

  /// For a bounded source, in any one unit.
  virtual void set_progress(uint64_t done, uint64_t total) = 0;
  /// Records that are waiting at the source.
  virtual void set_lag(int64_t records) = 0;

 protected:
  ~Inlet() = default;
};

/// Reads records and cuts them into batches of roughly `batch_bytes`, leaving their parsing to the workers.
/// Both calls are made on one thread that is the source's alone, and may block.
class Source {
 public:
  static constexpr size_t batch_bytes = size_t{128} << 10;

  virtual ~Source() = default;

  /// Reads until the input ends or `stop` is requested. After an `unavailable` error it is called again,
  /// with back-off, and resumes; any other error fails the pipeline.
  virtual Status run(Inlet& inlet, const std::stop_token& stop) = 0;

  /// Called once every acknowledgement has been settled or failed: commit positions, send the last replies.
  /// Give up if `deadline` is requested.
  virtual Status close(const std::stop_token& /*deadline*/) { return {}; }
};

}  // namespace weir
