#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/arena.hpp"
#include "base/buffer.hpp"
#include "record/ack.hpp"
#include "record/lane.hpp"
#include "record/row.hpp"

namespace weir {

/// A row that a component would not take, as it was when it got there.
struct Refusal {
  Row row;
  std::string reason;
  std::string code;
  std::string component;  ///< Filled in by the runtime.
};

/// Rows that travel together, the memory that they point into, and the duty to acknowledge them. One thread
/// works on a batch at a time.
class Batch {
 public:
  Lane lane;
  Ack ack;

  /// The live rows, in order. Filtering narrows this list; nothing else moves.
  std::vector<Row> rows;

  /// Parsing that the source left to a worker, which calls this before the first step. It adds rows, or
  /// gives bodies to the rows that are there. It may be called for a `split` of the batch instead.
  std::function<void(Batch&)> decode;

  /// Rows to dead-letter. Whoever refuses a row also takes it out of `rows`.
  std::vector<Refusal> refusals;

  /// A step whose output has grown large (see `grown_large`) leaves the rows that it has not reached here.
  /// They come to it again, in order, as a batch of their own once there is room.
  std::vector<Row> postponed;

  /// For the raw bytes that records point into. It must not grow once they do.
  Buffer& input() { return storage_->input; }
  /// For everything else that rows point to.
  Arena& arena() { return *arena_; }
  /// Keeps `owner`, which holds about `bytes`, for as long as any row of this batch lives.
  void keep_alive(std::shared_ptr<const void> owner, size_t bytes = 0);

  /// Copies `origin` and its name into the batch. Its details must live in the batch already.
  const Origin* add_origin(const Origin& origin);

  /// A new record from the source. The row is not yet in `rows`.
  Row make_row(Value body, std::string_view bytes, const Origin* origin, int64_t position,
               const Envelope* envelope = &no_envelope) {
    return {body, arena_->make(Record{bytes, origin, position, records_++}), envelope};
  }

  void refuse(const Row& row, std::string reason, std::string code = {}) {
    refusals.push_back({row, std::move(reason), std::move(code), {}});
  }

  /// A batch for some of this one's rows. It shares their memory and the lane, but not the acknowledgement.
  Batch split(std::vector<Row> some);

  /// Frees the rows and all that they point to. The lane and the acknowledgement stay.
  void release_memory();

  /// How many records were made for this batch, or for the one that it was split from.
  uint32_t records() const { return records_; }
  /// The memory that the batch holds.
  size_t bytes() const;

  /// Whether a step that has made this much from one batch should postpone the rest.
  static bool grown_large(size_t output_bytes) { return output_bytes > (size_t{4} << 20); }

 private:
  struct Storage {
    Buffer input;
    Arena arena;
    std::vector<std::shared_ptr<const void>> owners;
    size_t owned_bytes = 0;
  };

  // A split reads its parent's input, so `storage_` is shared; each allocates from an arena of its own.
  std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
  std::shared_ptr<Storage> own_ = storage_;
  Arena* arena_ = &own_->arena;
  uint32_t records_ = 0;
};

}  // namespace weir
