#include "connectors/objects/disk_room.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/backoff.hpp"
#include "formats/descriptor_stream.hpp"

namespace weir::connectors {

bool DiskRoom::attempt(std::string_view name, FunctionRef<bool()> call) const {
  for (Backoff backoff; !call();) {
    const int cause = errno;
    if (!report_ || (cause != ENOSPC && cause != EDQUOT)) return false;
    report_(unavailable("cannot write {}: {}", name, errno_text()).error());
    if (!sleep_for(backoff.next(), cancel_)) {
      errno = cause;
      return false;
    }
  }
  return true;
}

bool append_all_or_nothing(const Descriptor& file, std::span<const std::string_view> pieces) {
  const off_t start = ::lseek(file.get(), 0, SEEK_END);
  if (formats::write_all(file.get(), pieces)) return true;
  const int cause = errno;
  if (::ftruncate(file.get(), start) != 0) {
    errno = EIO;  // what was written stays, so the write must not be repeated
    return false;
  }
  errno = cause;
  return false;
}

}  // namespace weir::connectors
