#pragma once

#include <optional>
#include <string>
#include <vector>

#include "state/store.hpp"

// A mirror run copies its events here first, cut into turns. Each turn that is done keeps its result, and
// only those of its events that may differ.

namespace weir::state {

struct MirrorJob {
  std::string run;
  std::string plan;         ///< The file.
  std::string fingerprint;  ///< Of the plan and its pipelines.
  int64_t attempt = 1;
  std::optional<int64_t> events;  ///< Known once they have all been copied.
  int64_t done = 0;
  std::string unreadable;  ///< The tool's own note of what could not be copied.
};

struct MirrorTurn {
  std::string events;
  std::string result;  ///< Empty until it is done.
};

/// Adds or updates it. The oldest jobs of its plan are removed, so that ten remain.
Status save_mirror_job(Store& store, const MirrorJob& job);
/// The newest first.
Result<std::vector<MirrorJob>> mirror_jobs(Store& store);

Status clear_mirror_turns(Store& store, const std::string& run);
/// Turns are numbered from 0.
Status add_mirror_turn(Store& store, const std::string& run, int64_t number, std::string_view events);
/// Also adds `event_count` to the job's progress.
Status finish_mirror_turn(Store& store, const std::string& run, int64_t number, const MirrorTurn& turn,
                          int64_t event_count);
Result<int64_t> finished_mirror_turns(Store& store, const std::string& run);
Result<std::optional<MirrorTurn>> find_mirror_turn(Store& store, const std::string& run, int64_t number);

}  // namespace weir::state
