#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/error.hpp"

// Formats read and write through these, and so know nothing of files, pipes or buckets. Whoever opened a
// stream adds its name to the errors.

namespace weir::formats {

class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Waits for at least one byte, and takes what is there. Returns 0 at the end.
  virtual Result<size_t> read(std::span<char> into) = 0;

  /// Whether the end is only the end so far, as in a file that is followed.
  virtual bool may_grow() const { return false; }

  /// Known for a stream that can `seek`.
  virtual std::optional<uint64_t> size() const { return std::nullopt; }
  /// `length` is how much will be read from there, if that is known.
  virtual void seek(uint64_t /*offset*/, std::optional<uint64_t> /*length*/) {}
};

class ByteSink {
 public:
  virtual ~ByteSink() = default;

  virtual Status write(std::span<const std::string_view> pieces) = 0;

  /// False if somebody may have seen what was written.
  virtual bool can_start_over() const { return false; }
  /// Empties the output, and returns what it held.
  virtual Result<std::unique_ptr<ByteStream>> start_over() { return nullptr; }
};

}  // namespace weir::formats
