#pragma once

#include "base/file.hpp"
#include "formats/file_format.hpp"
#include "record/position_tracker.hpp"

namespace weir::connectors {

/// How far a file has been read, and how to know it again under any name. Inodes are used again, and
/// truncation keeps one, so its first bytes count too.
struct Bookmark {
  std::string path;
  uint64_t inode = 0;
  uint64_t head_bytes = 0;
  uint64_t head_checksum = 0;
  formats::Place place;

  /// Whether `file` has these first bytes, and reaches `place`.
  bool fits(const Descriptor& file) const;

  static std::string to_text(std::span<const Bookmark> bookmarks);
  static std::vector<Bookmark> from_text(const std::string& text);
};

/// One open file that may grow.
class FollowedFile {
 public:
  /// Reads `file` from `bookmark`, whose path gives the format and the records' origin.
  static Result<std::unique_ptr<FollowedFile>> open(Descriptor file, Bookmark bookmark,
                                                    const formats::FileFormatOptions& format);

  /// The next whole lines, or nothing for now. The batch's acknowledgement moves `settled()`.
  Result<std::optional<Batch>> next();

  /// Whether it no longer holds what was read from it.
  bool truncated() const;
  /// Nothing more will be written, so a last line needs no line end.
  void stop_growing() { *growing_ = false; }

  uint64_t inode() const { return bookmark_.inode; }
  uint64_t size() const;
  Bookmark read_so_far() const;
  Bookmark settled() const;

 private:
  FollowedFile(Descriptor file, Bookmark bookmark) : file_(std::move(file)), bookmark_(std::move(bookmark)) {}
  void extend_head();

  Descriptor file_;
  Bookmark bookmark_;  // with the place where reading began
  formats::Place place_ = bookmark_.place;
  std::shared_ptr<bool> growing_ = std::make_shared<bool>(true);
  std::unique_ptr<formats::RecordReader> records_;
  PositionTracker<formats::Place> tracker_;
};

}  // namespace weir::connectors
