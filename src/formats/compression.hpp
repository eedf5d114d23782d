#pragma once

#include "base/buffer.hpp"
#include "formats/byte_stream.hpp"

namespace weir::formats {

enum class Compression : uint8_t { none, gzip, zstd };

/// Replaces `bytes` with one gzip member or zstd frame. Those can be joined, so each core makes its own.
void compress(Compression compression, Buffer& bytes);

/// Reads every member or frame. Data that is damaged or cut short is an error.
std::unique_ptr<ByteStream> decompress(Compression compression, std::unique_ptr<ByteStream> stream);

/// How many bytes of `stream` are whole members or frames. What follows them was cut short.
Result<uint64_t> whole_frames_size(Compression compression, std::unique_ptr<ByteStream> stream);

}  // namespace weir::formats
