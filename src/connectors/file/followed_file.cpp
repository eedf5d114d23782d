#include "connectors/file/followed_file.hpp"

#include <fcntl.h>
#include <isa-l/crc64.h>
#include <sys/stat.h>

#include <array>
#include <iomanip>
#include <sstream>

#include "formats/descriptor_stream.hpp"

namespace weir::connectors {
namespace {

constexpr size_t most_head_bytes = 1024;

class GrowingStream final : public formats::DescriptorStream {
 public:
  GrowingStream(Descriptor file, std::shared_ptr<const bool> growing)
      : DescriptorStream(std::move(file)), growing_(std::move(growing)) {}
  bool may_grow() const override { return *growing_; }

 private:
  std::shared_ptr<const bool> growing_;
};

struct stat status_of(const Descriptor& file) {
  struct stat status{};
  ::fstat(file.get(), &status);
  return status;
}

// How many of the first `bytes` there are, and their checksum.
std::pair<uint64_t, uint64_t> read_head(const Descriptor& file, size_t bytes) {
  std::array<uint8_t, most_head_bytes> head{};
  const ssize_t count =
      std::max<ssize_t>(::pread(file.get(), head.data(), std::min(bytes, head.size()), 0), 0);
  return {count, crc64_ecma_refl(0, head.data(), count)};
}

}  // namespace

bool Bookmark::fits(const Descriptor& file) const {
  return std::cmp_greater_equal(status_of(file).st_size, place.offset) &&
         read_head(file, head_bytes) == std::pair(head_bytes, head_checksum);
}

std::string Bookmark::to_text(std::span<const Bookmark> bookmarks) {
  std::ostringstream text;
  for (const Bookmark& mark : bookmarks) {
    text << std::quoted(mark.path)
         << fmt::format(" {} {} {} {} {}\n", mark.inode, mark.head_bytes, mark.head_checksum,
                        mark.place.offset, mark.place.line);
  }
  return text.str();
}

std::vector<Bookmark> Bookmark::from_text(const std::string& text) {
  std::vector<Bookmark> bookmarks;
  std::istringstream fields(text);
  for (Bookmark mark; fields >> std::quoted(mark.path) >> mark.inode >> mark.head_bytes >>
                      mark.head_checksum >> mark.place.offset >> mark.place.line;) {
    bookmarks.push_back(mark);
  }
  return bookmarks;
}

Result<std::unique_ptr<FollowedFile>> FollowedFile::open(Descriptor file, Bookmark bookmark,
                                                         const formats::FileFormatOptions& format) {
  bookmark.inode = status_of(file).st_ino;
  Descriptor copy(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
  std::unique_ptr<FollowedFile> followed(new FollowedFile(std::move(file), bookmark));
  followed->records_ = WEIR_TRY(format.reader(
      {std::make_unique<GrowingStream>(std::move(copy), followed->growing_), bookmark.path, bookmark.place},
      format.type_of(bookmark.path)));
  return followed;
}

void FollowedFile::extend_head() {
  if (bookmark_.head_bytes < most_head_bytes)
    std::tie(bookmark_.head_bytes, bookmark_.head_checksum) = read_head(file_, most_head_bytes);
}

Result<std::optional<Batch>> FollowedFile::next() {
  extend_head();
  Batch batch;
  Result<bool> more = records_->next(batch);
  if (!more) return within(bookmark_.path, std::move(more.error()));
  if (!*more) return std::nullopt;
  place_ = records_->place();
  batch.ack = tracker_.track(place_);
  return batch;
}

bool FollowedFile::truncated() const {
  // The reader shares this descriptor's offset, which counts a half-written line too.
  return status_of(file_).st_size < ::lseek(file_.get(), 0, SEEK_CUR) || !read_so_far().fits(file_);
}

uint64_t FollowedFile::size() const { return status_of(file_).st_size; }

Bookmark FollowedFile::read_so_far() const {
  Bookmark bookmark = bookmark_;
  bookmark.place = place_;
  return bookmark;
}

Bookmark FollowedFile::settled() const {
  Bookmark bookmark = bookmark_;
  bookmark.place = tracker_.position().value_or(bookmark_.place);
  return bookmark;
}

}  // namespace weir::connectors
