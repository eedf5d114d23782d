#pragma once

#include "formats/byte_stream.hpp"

namespace weir::formats {

/// Reads bytes that outlive it.
class MemoryStream final : public ByteStream {
 public:
  explicit MemoryStream(std::string_view bytes) : bytes_(bytes) {}

  Result<size_t> read(std::span<char> into) override {
    const size_t count = bytes_.copy(into.data(), into.size());
    bytes_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view bytes_;
};

}  // namespace weir::formats
