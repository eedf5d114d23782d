#pragma once

#include <filesystem>
#include <stop_token>

#include "base/file.hpp"
#include "formats/byte_stream.hpp"

namespace weir::formats {

/// Reads a file, pipe or terminal. A read that is waiting fails soon after `stop` is requested.
class DescriptorStream : public ByteStream {
 public:
  explicit DescriptorStream(Descriptor descriptor, std::stop_token stop = {});

  Result<size_t> read(std::span<char> into) override;
  std::optional<uint64_t> size() const override { return size_; }
  void seek(uint64_t offset, std::optional<uint64_t> length) override;

 private:
  Descriptor descriptor_;
  std::stop_token stop_;
  std::optional<uint64_t> size_;  // of a regular file
};

/// Writes all of `pieces`. On failure it returns false, and `errno` says why.
bool write_all(int descriptor, std::span<const std::string_view> pieces, const std::stop_token& cancel = {});

/// A file without a name in the folder for temporary files.
Result<Descriptor> scratch_file();

/// `stream` itself if it can seek, or else a copy of it in a scratch file.
Result<std::unique_ptr<ByteStream>> make_seekable(std::unique_ptr<ByteStream> stream);

}  // namespace weir::formats
