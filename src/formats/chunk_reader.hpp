#pragma once

#include <optional>

#include "base/function_ref.hpp"
#include "formats/record_reader.hpp"

namespace weir::formats {

/// Reads text straight into batches, each of which ends where a record does. It drops a byte-order mark,
/// and counts lines.
class ChunkReader {
 public:
  /// Returns how many bytes of `text` are whole records. While that is none, it is asked again about a
  /// longer text, of which it has `seen` the start.
  using Cut = FunctionRef<size_t(std::string_view text, size_t seen)>;

  struct Chunk {
    const Origin* origin;
    int64_t first_line;
    size_t line_ends;
    std::span<const uint32_t> line_end_places;  ///< In the batch; empty if they were only counted.
  };
  enum class LineEnds : uint8_t { counted, found };

  explicit ChunkReader(Input input) : input_(std::move(input)) {}

  /// Fills and terminates `batch.input()`; nothing at the end. For a line that is over the limit of a record
  /// the input stays empty, and decoding the batch refuses it.
  Result<std::optional<Chunk>> next(Batch& batch, Cut cut, LineEnds line_ends);

  /// Reads ahead until `enough` is true of the unread text, or the input ends, and returns that text.
  Result<std::string_view> peek(FunctionRef<bool(std::string_view)> enough);
  /// Drops the start of what `peek` returned.
  void skip(size_t bytes);
  /// Goes on from `Input::resume`, if that lies ahead.
  void resume();

  /// For a reader that cuts by itself: appends more text, or returns false at the end.
  Result<bool> fill(Buffer& text);

  Place place() const { return place_; }
  const std::string& name() const { return input_.name; }
  bool ended() const { return ended_; }
  bool may_grow() const { return input_.bytes->may_grow(); }

 private:
  Result<bool> read_more(Buffer& text);
  Status check_start(Buffer& text);
  Result<bool> skip_long_line(Buffer& text);
  Chunk finish(Batch& batch, size_t size, LineEnds line_ends);

  Input input_;
  Buffer unread_;
  Buffer places_;
  Place place_;
  bool start_checked_ = false;
  bool ended_ = false;
  bool in_long_line_ = false;
};

/// Makes decoding `batch` refuse one record that is over the limit, of which `start` is kept.
void refuse_oversized(Batch& batch, std::string_view start, const Origin* origin, int64_t position);
std::string oversized_reason();

}  // namespace weir::formats
