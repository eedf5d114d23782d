#include "formats/compression.hpp"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <vector>

#include "base/handle.hpp"

namespace weir::formats {
namespace {

constexpr size_t block_bytes = size_t{128} << 10;

void deflate(std::string_view bytes, Buffer& out) {
  thread_local const auto stream = std::make_unique<isal_zstream>();
  thread_local std::vector<uint8_t> tables(ISAL_DEF_LVL1_DEFAULT);
  isal_deflate_init(stream.get());
  stream->level = 1;
  stream->level_buf = tables.data();
  stream->level_buf_size = tables.size();
  stream->gzip_flag = IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
  stream->avail_in = bytes.size();
  do {
    stream->avail_out = (bytes.size() / 2) + 1024;
    stream->next_out = reinterpret_cast<uint8_t*>(out.reserve(stream->avail_out));
    const int status = isal_deflate(stream.get());
    WEIR_ASSERT(status == COMP_OK);
    out.commit(reinterpret_cast<char*>(stream->next_out));
  } while (stream->internal_state.state != ZSTATE_END);
}

void compress_zstd(std::string_view bytes, Buffer& out) {
  thread_local const Handle<ZSTD_CCtx, ZSTD_freeCCtx> context(ZSTD_createCCtx());
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const size_t bound = ZSTD_compressBound(bytes.size());
  char* to = out.reserve(bound);
  const size_t size = ZSTD_compress2(context.get(), to, bound, bytes.data(), bytes.size());
  WEIR_ASSERT(ZSTD_isError(size) == 0);
  out.commit(to + size);
}

class Decompressor : public ByteStream {
 public:
  explicit Decompressor(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}

  Result<size_t> read(std::span<char> into) final {
    std::span<char> room = into;
    while (!room.empty()) {
      if (input_.empty() && !output_pending_) {
        if (room.size() < into.size()) break;
        input_ = {block_.data(), WEIR_TRY(stream_->read(block_))};
        read_bytes_ += input_.size();
        if (input_.empty()) {
          cut_short_ = whole_bytes_ < read_bytes_;
          if (cut_short_) return fatal("the compressed data is truncated; was the file fully written?");
          break;
        }
      }
      const bool frame_ended = WEIR_TRY(expand(input_, room));
      if (frame_ended) whole_bytes_ = read_bytes_ - input_.size();
      output_pending_ = room.empty() && !frame_ended;
    }
    return into.size() - room.size();
  }

  bool cut_short() const { return cut_short_; }
  uint64_t whole_bytes() const { return whole_bytes_; }

 private:
  /// Takes from the front of `input` and fills the front of `room`. Returns whether a frame has ended.
  virtual Result<bool> expand(std::span<char>& input, std::span<char>& room) = 0;

  std::unique_ptr<ByteStream> stream_;
  std::vector<char> block_ = std::vector<char>(block_bytes);
  std::span<char> input_;
  uint64_t read_bytes_ = 0;
  uint64_t whole_bytes_ = 0;
  bool output_pending_ = false;
  bool cut_short_ = false;
};

class GzipDecompressor final : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  Result<bool> expand(std::span<char>& input, std::span<char>& room) override {
    constexpr char first_byte = '\x1f';
    if (between_members_) {
      if (input[0] != first_byte) return fatal("it holds data that is not gzip; check `compression`");
      isal_inflate_init(&state_);
      state_.crc_flag = ISAL_GZIP;
    }
    state_.next_in = reinterpret_cast<uint8_t*>(input.data());
    state_.avail_in = input.size();
    state_.next_out = reinterpret_cast<uint8_t*>(room.data());
    state_.avail_out = room.size();
    if (isal_inflate(&state_) < 0) return fatal("the gzip data is damaged");
    input = input.last(state_.avail_in);
    room = room.last(state_.avail_out);
    between_members_ = state_.block_state == ISAL_BLOCK_FINISH;
    return between_members_;
  }

  inflate_state state_{};
  bool between_members_ = true;
};

class ZstdDecompressor final : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  Result<bool> expand(std::span<char>& input, std::span<char>& room) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{room.data(), room.size(), 0};
    const size_t left = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(left) != 0) return fatal("cannot read it as zstd: {}", ZSTD_getErrorName(left));
    input = input.subspan(from.pos);
    room = room.subspan(to.pos);
    return left == 0;
  }

  Handle<ZSTD_DCtx, ZSTD_freeDCtx> context_{ZSTD_createDCtx()};
};

std::unique_ptr<Decompressor> decompressor(Compression compression, std::unique_ptr<ByteStream> stream) {
  if (compression == Compression::gzip) return std::make_unique<GzipDecompressor>(std::move(stream));
  return std::make_unique<ZstdDecompressor>(std::move(stream));
}

}  // namespace

void compress(Compression compression, Buffer& bytes) {
  if (compression == Compression::none) return;
  Buffer packed;
  (compression == Compression::gzip ? deflate : compress_zstd)(bytes.view(), packed);
  bytes = std::move(packed);
}

std::unique_ptr<ByteStream> decompress(Compression compression, std::unique_ptr<ByteStream> stream) {
  if (compression == Compression::none) return stream;
  return decompressor(compression, std::move(stream));
}

Result<uint64_t> whole_frames_size(Compression compression, std::unique_ptr<ByteStream> stream) {
  const std::unique_ptr<Decompressor> frames = decompressor(compression, std::move(stream));
  std::vector<char> block(block_bytes);
  Result<size_t> count = frames->read(block);
  while (count && *count > 0) count = frames->read(block);
  if (!count && !frames->cut_short()) return Failure(count.error());
  return frames->whole_bytes();
}

}  // namespace weir::formats
