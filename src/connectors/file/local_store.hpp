#pragma once

#include <sys/stat.h>

#include "config/url.hpp"
#include "connectors/objects/selection.hpp"
#include "formats/file_format.hpp"

namespace weir::connectors {

/// The name of standard input and standard output.
inline constexpr std::string_view standard_stream = "-";

/// This machine's files, and the standard streams. `format` says how a torn file is mended.
std::shared_ptr<ObjectStore> local_store(const formats::FileFormatOptions& format);

/// The file, folder or glob that `url` names, relative to the file that it was written in.
Selection local_selection(const config::Url& url);

/// What stays the same when a file is renamed.
struct FileIdentity {
  uint64_t device = 0;
  uint64_t inode = 0;

  static FileIdentity of(const struct stat& status) { return {status.st_dev, status.st_ino}; }
  /// Nothing unless it is a regular file.
  static std::optional<FileIdentity> of(const std::string& path);

  auto operator<=>(const FileIdentity&) const = default;
};

/// Absolute, and with its links resolved as far as it exists.
std::string resolved_path(const std::filesystem::path& path);

}  // namespace weir::connectors
