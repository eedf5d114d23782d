#pragma once

#include <span>

#include "tools/diagnose/catalog.hpp"
#include "tools/diagnose/tally.hpp"

namespace weir::tools::diagnose {

/// The run of windows in which something happened most unusually often.
struct Surge {
  int64_t hits = 0;
  int64_t trials = 0;
  /// The log of how much likelier the counts are if the rate rose than if it is the baseline's.
  double evidence = 0;

  double share() const { return trials == 0 ? 0 : static_cast<double>(hits) / static_cast<double>(trials); }
};

/// One symptom of one service on one host; for log lines, of one pattern in one operation.
struct Suspect {
  Symptom symptom;
  NameId service;
  NameId host;
  bool ambiguous;  ///< Lost time that may as well be the callers' own.

  Count total;
  Count peak;  ///< The hits of the window that had most.
  int64_t doubtful_hits = 0;
  std::map<NameId, int64_t> details;                     ///< Hits.
  std::map<NameId, int64_t> methods;                     ///< Hits.
  std::map<PathId, int64_t> paths;                       ///< Traces.
  std::map<std::pair<NameId, NameId>, int64_t> callers;  ///< Hits of lost time, by service and host.

  int64_t trials = 0;  ///< In all windows.
  double baseline_hits = 0;
  double baseline_trials = 0;
  std::vector<std::pair<int64_t, double>> percent_hit;  ///< Of the trials, by the start of each window.
  Surge surge;
  double score = 0;  ///< 0 if it may well be chance.

  /// The hits of one trace share their reasons, so together they are worth one.
  double independence() const { return static_cast<double>(total.traces) / static_cast<double>(total.hits); }
  bool is_failure() const { return symptom == Symptom::failure || symptom == Symptom::timeout; }
  bool is_about_logs() const { return symptom >= Symptom::new_logs; }
};

/// Merges the findings of `windows`, and scores each suspect on its own.
std::vector<Suspect> find_suspects(std::span<const Window* const> windows, const Settings& settings,
                                   const Catalog& catalog, const Paths& paths);

}  // namespace weir::tools::diagnose
