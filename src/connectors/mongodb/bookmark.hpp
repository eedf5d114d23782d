#pragma once

#include <string>

#include "record/context.hpp"
#include "record/source.hpp"

namespace weir::connectors {

/// Where a group stands in a collection's change stream.
struct Bookmark {
  uint32_t generation = 0;  ///< 0 if the group must start over.
  bool is_built = false;    ///< Its snapshot has been delivered.
  uint64_t time = 0;        ///< Of the last change, or of the group's start.
  uint32_t place = 0;       ///< How many changes at that time have been read.
  std::string token;        ///< Empty until the stream has given one.
};

/// Keeps a group's bookmark in the state store, and lets one reader at a time use it. Two that overlap for a
/// moment do no harm, as both give each change the same version.
class BookmarkKeeper {
 public:
  /// `converter` tells it from others of the same pipeline's name.
  BookmarkKeeper(const Context& context, uint32_t converter, const std::string& group);

  /// Waits, as a standby, for as long as another reader shows that it lives.
  Result<Bookmark> await_turn(Inlet& inlet, const std::stop_token& stop);
  /// A bookmark of a generation above any that the converter has had.
  Result<Bookmark> start_over(uint64_t time);
  /// Also shows that this reader lives. It is an `unavailable` error if another has taken over.
  Status save(const Bookmark& bookmark);
  bool is_due() const { return context_.clock.now() >= due_; }
  Status release();

 private:
  Result<std::string> load(const std::string& key) const;
  Result<uint32_t> latest_generation() const;
  Status beat();

  const Context& context_;
  std::string latest_key_;
  std::string bookmark_key_;
  std::string reader_key_;
  std::string id_;
  uint64_t beats_ = 0;
  Instant due_;
};

}  // namespace weir::connectors
