#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "tools/diagnose/call.hpp"

namespace weir::tools::diagnose {

enum class Symptom : uint8_t {
  failure,       ///< It failed, and nothing that it called did.
  timeout,       ///< A caller failed while waiting for it.
  retried,       ///< It failed, and the next attempt succeeded.
  slow,          ///< Its own time was unusual.
  network,       ///< Time was lost on the way to it or back.
  new_logs,      ///< It logged what it seldom does.
  missing_logs,  ///< It did not log what it often does.
  logs_read,     ///< Its lines were compared: what the two above are a share of.
};

using PathId = uint32_t;

/// What was seen where. Findings with one key are counted together.
struct FindingKey {
  Symptom symptom;
  /// A failure that its caller got over, lost time that may as well be the caller's own, or a log line that
  /// differs only in a value or belongs to a course that healthy calls take too.
  bool doubtful = false;
  SiteId site;
  /// Who is at fault: the site's own, unless it waited for a peer that sends no spans.
  NameId service;
  NameId host;
  /// The code of a failure, the pattern of a log line, or the caller's host for lost time.
  NameId detail = 0;
  PathId path = 0;  ///< Its callers.

  auto operator<=>(const FindingKey&) const = default;
};

/// How often something happened in the baseline.
struct Rate {
  uint32_t hits = 0;
  uint32_t trials = 0;
};

/// One leaf of one trace's graph.
struct Finding {
  FindingKey key;
  int64_t time_us;
  Rate baseline;
  float took_ms = 0;
  float usual_ms = 0;
  float surprise = 0;  ///< For a time: the log of its ratio to the limit, and 1 if the last was slow too.
  NameId line = 0;     ///< A log line to show with it.
  bool first_in_trace = true;  ///< Of its symptom on its host.
};

/// Numbers the chains of services that requests pass through. Path 0 is the empty one.
class Paths {
 public:
  /// Past a limit, the chain starts afresh at `service`.
  PathId extend(PathId path, NameId service) {
    constexpr size_t most_paths = 1 << 16;
    if (const auto found = ids_.find({path, service}); found != ids_.end()) return found->second;
    if (path != 0 && steps_.size() >= most_paths) return extend(0, service);
    steps_.emplace_back(path, service);
    return ids_[steps_.back()] = steps_.size();
  }

  /// From the outermost on.
  std::vector<NameId> services(PathId path) const {
    std::vector<NameId> chain;
    for (; path != 0; path = steps_[path - 1].first) chain.insert(chain.begin(), steps_[path - 1].second);
    return chain;
  }

  bool passes(PathId path, NameId service) const {
    while (path != 0 && last(path) != service) path = steps_[path - 1].first;
    return path != 0;
  }

  /// The innermost, or 0.
  NameId last(PathId path) const { return path == 0 ? 0 : steps_[path - 1].second; }

 private:
  std::vector<std::pair<PathId, NameId>> steps_;
  std::map<std::pair<PathId, NameId>, PathId> ids_;
};

}  // namespace weir::tools::diagnose
