#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "formats/message_format.hpp"
#include "record/source.hpp"

namespace weir::formats {

/// Gathers a source's messages, unparsed, into a batch that a worker will decode.
class MessageBatch {
 public:
  explicit MessageBatch(std::shared_ptr<const MessageFormat> format) : format_(std::move(format)) {}

  /// For origins and envelopes, which must live in the batch's arena.
  Batch& batch() { return batch_; }

  /// Copies `body`; none is a tombstone.
  void add(std::optional<std::string_view> body, const Origin* origin, int64_t position,
           const Envelope* envelope = &no_envelope);

  bool empty() const { return batch_.rows.empty(); }
  bool full() const { return bytes_ >= Source::batch_bytes; }

  /// Returns the batch, and starts a new one.
  Batch finish();

 private:
  std::shared_ptr<const MessageFormat> format_;
  Batch batch_;
  size_t bytes_ = 0;
  size_t full_rows_ = 0;  // of the batch before, if that was full
};

/// One body alone, as for `SourceSpec::parse_again`. The result needs only `arena`.
Result<Value> parse_message(std::shared_ptr<const MessageFormat> format, std::string_view body, Arena& arena);

}  // namespace weir::formats
