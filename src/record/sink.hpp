#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "record/batch.hpp"

namespace weir {

/// An encoded row on its way to a sink, or several rows that the sink cannot refuse one by one.
struct Message {
  enum class State : uint8_t { pending, written, refused };

  /// The row, valid until the message is done with. Null for several rows, which lets the runtime free the
  /// batch at once; such a message must not point into the batch.
  const Row* row = nullptr;
  uint32_t rows = 1;
  State state = State::pending;

  // The sink's own encoding; each uses the parts that it needs.
  std::string_view target;  ///< A topic, table or path that was computed for the row.
  std::optional<std::string_view> key;
  std::optional<std::string_view> body;
  const void* attachment = nullptr;

  std::unique_ptr<std::string> reason;

  /// The store will never take this row, so it is dead-lettered.
  void refuse(std::string why) {
    state = State::refused;
    reason = std::make_unique<std::string>(std::move(why));
  }
};

/// What one sink made of one batch, and the memory that its messages point into.
struct Parcel {
  std::vector<Message> messages;
  Arena arena;
  Buffer bytes;  ///< Take views of it only once it has stopped growing.
  std::shared_ptr<const void> attachment;
  size_t attachment_bytes = 0;
};

/// One connection to a store, opened for one lane. The runtime owns batching, retries and metrics.
///
/// `encode` runs on the workers, several at once. The other calls are made on one I/O thread that is this
/// sink's alone. They may block, but must return soon after `cancel` is requested. Connect in `write` and
/// not when opened, so that a store that is down is retried. An `unavailable` error is retried with
/// back-off; any other fails the lane.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Adds messages for `rows`, in order. A row that cannot be encoded goes to `batch.refuse` instead.
  virtual void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const = 0;

  /// Writes the messages, in order. On success all that were not refused are written. After an error those
  /// still pending come again, so a write must be repeatable.
  virtual Status write(std::span<Message* const> messages, const std::stop_token& cancel) = 0;

  // A sink can gather what it writes into a unit, such as a file. Nothing is acknowledged until its unit is
  // committed. Destroying a sink aborts the open unit.

  /// When to commit the open unit; asked after each write. Nothing means only at the end of the input.
  virtual std::optional<Instant> commit_due() const { return Instant::min(); }

  /// Makes all that was written durable and visible. Also called once at the end of a complete input, and
  /// after a drain unless `commit_due` gives nothing, even if nothing has been written.
  virtual Status commit(const std::stop_token& /*cancel*/) { return {}; }
};

}  // namespace weir
