#pragma once

#include <list>
#include <map>
#include <set>

#include "base/clock.hpp"
#include "connectors/ingest/incoming_file.hpp"

namespace weir::connectors {

/// Decides which waiting file is read next. A file waits only for files like itself: one that is much
/// larger, or that has taken far longer than this one should, is not counted against it.
class Turns {
 public:
  struct Busy {
    uint64_t bytes;
    Instant since;
  };
  using Ticket = std::list<Busy>::iterator;

  explicit Turns(size_t at_once) : at_once_(at_once) {}

  void add(IncomingFile file);
  /// The oldest file if it can start, or else the smallest if that can.
  std::optional<IncomingFile> take(Instant now);
  std::vector<IncomingFile> take_all();

  /// Counts a file as busy until `end`.
  Ticket begin(uint64_t bytes, Instant now) { return busy_.insert(busy_.end(), {bytes, now}); }
  void end(Ticket ticket) { busy_.erase(ticket); }

  bool has_room_for(uint64_t bytes, Instant now) const;
  size_t waiting() const { return by_age_.size(); }
  /// Of all sizes together, which bounds the memory.
  size_t most_busy() const { return 8 * at_once_; }

 private:
  const size_t at_once_;
  uint64_t added_ = 0;
  std::map<uint64_t, IncomingFile> by_age_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;  // with the key of `by_age_`
  std::list<Busy> busy_;
};

}  // namespace weir::connectors
