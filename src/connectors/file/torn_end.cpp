#include "connectors/file/torn_end.hpp"

#include <fcntl.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/descriptor_stream.hpp"
#include "record/json_reader.hpp"
#include "record/limits.hpp"

namespace weir::connectors {
namespace {

using formats::Format;

Result<std::string> last_line(const Descriptor& file, size_t size) {
  for (size_t length = 4096;; length *= 8) {
    std::string tail(std::min(length, size), '\0');
    if (::pread(file.get(), tail.data(), tail.size(), static_cast<off_t>(size - tail.size())) < 0)
      return fatal("cannot read its end: {}", errno_text());
    if (tail.contains('\n') || tail.size() == size || length > max_record_bytes)
      return tail.substr(tail.rfind('\n') + 1);
  }
}

bool is_torn_json(std::string_view line) {
  Arena arena;
  return line.find_first_of("{[\"") == 0 && line.size() <= max_record_bytes && !parse_json(line, arena);
}

}  // namespace

Status drop_end(const Descriptor& file, std::string_view name, size_t whole, size_t size) {
  if (whole == size) return {};
  log::warning("{}: dropping {} of a write that was cut short", name, counted(size - whole, "byte"));
  if (::ftruncate(file.get(), static_cast<off_t>(whole)) != 0)
    return fatal("cannot mend it: {}", errno_text());
  return {};
}

Status mend_torn_end(const Descriptor& file, const std::string& name, formats::FileType type) {
  const size_t size = ::lseek(file.get(), 0, SEEK_END);
  if (size == 0) return {};
  if (type.compression != formats::Compression::none) {
    auto stream =
        std::make_unique<formats::DescriptorStream>(Descriptor(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0)));
    stream->seek(0, size);
    const uint64_t whole = WEIR_TRY(formats::whole_frames_size(type.compression, std::move(stream)));
    // weir's own frames are small, so anything longer is somebody else's data.
    if (size - whole > max_record_bytes || whole == 0)
      return fatal("its compressed data is truncated, so nothing can be added; move it away");
    return drop_end(file, name, whole, size);
  }
  if (type.format == Format::raw) return {};
  const std::string line = WEIR_TRY(last_line(file, size));
  if (line.empty()) return {};
  const bool json =
      type.format == Format::unnamed || type.format == Format::json_lines || type.format == Format::json;
  if (json && is_torn_json(line)) return drop_end(file, name, size - line.size(), size);
  if (!formats::write_all(file.get(), {{"\n"}})) return fatal("cannot mend it: {}", errno_text());
  return {};
}

}  // namespace weir::connectors
