#include "formats/descriptor_stream.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <vector>

namespace weir::formats {
namespace {

constexpr int block_bytes = 1 << 20;

bool wait_until_ready(int descriptor, int16_t events, const std::stop_token& stop) {
  constexpr int stop_check_ms = 50;
  pollfd wanted{.fd = descriptor, .events = events};
  while (!stop.stop_requested()) {
    if (::poll(&wanted, 1, stop_check_ms) > 0) return true;
  }
  errno = ECANCELED;
  return false;
}

}  // namespace

DescriptorStream::DescriptorStream(Descriptor descriptor, std::stop_token stop)
    : descriptor_(std::move(descriptor)), stop_(std::move(stop)) {
  struct stat status{};
  if (::fstat(descriptor_.get(), &status) != 0) return;
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
  // The usual 64 KiB would make the writer and the reader take turns.
  if (S_ISFIFO(status.st_mode)) ::fcntl(descriptor_.get(), F_SETPIPE_SZ, block_bytes);
}

Result<size_t> DescriptorStream::read(std::span<char> into) {
  while (size_ || wait_until_ready(descriptor_.get(), POLLIN, stop_)) {
    const ssize_t count = ::read(descriptor_.get(), into.data(), into.size());
    if (count >= 0) return count;
    if (errno != EINTR && errno != EAGAIN) break;
  }
  return fatal("cannot read it: {}", errno_text());
}

void DescriptorStream::seek(uint64_t offset, std::optional<uint64_t> /*length*/) {
  ::lseek(descriptor_.get(), static_cast<off_t>(offset), SEEK_SET);
}

bool write_all(int descriptor, std::span<const std::string_view> pieces, const std::stop_token& cancel) {
  std::vector<iovec> parts;
  parts.reserve(pieces.size());
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) parts.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  for (std::span<iovec> left = parts; !left.empty();) {
    const ssize_t count =
        ::writev(descriptor, left.data(), static_cast<int>(std::min<size_t>(left.size(), IOV_MAX)));
    if (count < 0) {
      if (errno == EINTR || (errno == EAGAIN && wait_until_ready(descriptor, POLLOUT, cancel))) continue;
      return false;
    }
    size_t done = count;
    for (; !left.empty() && done >= left[0].iov_len; left = left.subspan(1)) done -= left[0].iov_len;
    if (done > 0) left[0] = {static_cast<char*>(left[0].iov_base) + done, left[0].iov_len - done};
  }
  return true;
}

Result<Descriptor> scratch_file() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "weir-XXXXXX";
  if (error) return fatal("cannot make a temporary file: {}; set TMPDIR to a folder", error.message());
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (!file) return fatal("cannot make {}: {}; set TMPDIR to another folder", path, errno_text());
  ::unlink(path.c_str());
  return file;
}

Result<std::unique_ptr<ByteStream>> make_seekable(std::unique_ptr<ByteStream> stream) {
  if (stream->size()) return stream;
  Descriptor file = WEIR_TRY(scratch_file());
  std::vector<char> block(block_bytes);
  while (const size_t count = WEIR_TRY(stream->read(block))) {
    const std::string_view piece(block.data(), count);
    if (!write_all(file.get(), {&piece, 1})) return fatal("cannot write a temporary file: {}", errno_text());
  }
  ::lseek(file.get(), 0, SEEK_SET);
  return std::make_unique<DescriptorStream>(std::move(file));
}

}  // namespace weir::formats
