#pragma once

#include <mutex>
#include <unordered_map>

#include "tools/mirror/side.hpp"

namespace weir::tools::mirror {

/// Gives each outcome that a deployed consumer reports to the event that it is about. Any thread may use it.
class OutcomeBook {
 public:
  /// Starts a replay. Call it before its events are sent.
  Status expect(std::vector<std::string> ids, const Replay& replay);
  /// An outcome whose `id` no event has is passed over, as are production's own.
  Status add(Value outcome, std::optional<std::string_view> default_id, Arena& scratch);

  struct Progress {
    bool complete;  ///< Whether each event has an outcome.
    Instant last_news;
  };
  Progress progress();
  /// Ends the replay. An event with no `duration_ms` is timed from the start of the replay.
  Handlings close();
  std::vector<uint64_t> take_late();

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, size_t> places_;
  Handlings handlings_;
  size_t answered_ = 0;
  std::optional<uint64_t> first_event_;  // in a first pass
  Instant started_;
  Instant last_news_;
  std::unordered_map<std::string, uint64_t> overdue_;
  std::vector<uint64_t> late_;
};

}  // namespace weir::tools::mirror
