#include "connectors/file/marked_write.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/xattr.h>

#include <cerrno>

#include "base/log.hpp"
#include "connectors/file/torn_end.hpp"
#include "connectors/objects/disk_room.hpp"

namespace weir::connectors {
namespace {

constexpr const char* attribute = "user.weir.writing";

struct Extent {
  off_t start;
  off_t end;
};

// Tells a write that is under way in another process from one that was cut short. Its end removes the mark,
// which would otherwise mistake a later edit of the file for a cut.
class Turn {
 public:
  explicit Turn(const Descriptor& file) : file_(file.get()) { ::flock(file_, LOCK_EX); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const int cause = errno;
    ::fremovexattr(file_, attribute);
    ::flock(file_, LOCK_UN);
    errno = cause;
  }

 private:
  int file_;
};

}  // namespace

bool append_marked(const Descriptor& file, std::span<const std::string_view> pieces) {
  const Turn turn(file);
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  Extent extent{size, size};
  for (const std::string_view piece : pieces) extent.end += std::ssize(piece);
  ::fsetxattr(file.get(), attribute, &extent, sizeof extent, 0);
  return append_all_or_nothing(file, pieces);
}

Status drop_unfinished_write(const Descriptor& file, std::string_view name) {
  const Turn turn(file);
  Extent extent{};
  if (::fgetxattr(file.get(), attribute, &extent, sizeof extent) != sizeof extent) return {};
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  if (size <= extent.start || size >= extent.end) return {};
  return drop_end(file, name, extent.start, size);
}

void drop_unfinished_writes(const std::filesystem::path& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const char* path = entry->path().c_str();
    if (::lgetxattr(path, attribute, nullptr, 0) <= 0) continue;
    const Descriptor file(::open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW));
    if (!file) continue;
    if (const Status dropped = drop_unfinished_write(file, path); !dropped)
      log::warning("{}: {}", path, dropped.error().message);
  }
}

}  // namespace weir::connectors
