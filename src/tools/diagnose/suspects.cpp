#include "tools/diagnose/suspects.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace weir::tools::diagnose {
namespace {

// The log-likelihood ratio of two binomial samples, or 0 unless the first has the higher rate.
double evidence_of_rise(double hits, double trials, double usual_hits, double usual_trials) {
  if (usual_trials <= 0 || hits * usual_trials <= usual_hits * trials) return 0;
  const auto likelihood = [](double k, double n) {
    return k <= 0 || k >= n ? 0 : (k * std::log(k / n)) + ((n - k) * std::log1p(-k / n));
  };
  return likelihood(hits, trials) + likelihood(usual_hits, usual_trials) -
         likelihood(hits + usual_hits, trials + usual_trials);
}

// Choosing among many runs finds some rise by chance, so all but the whole pay for the choice.
Surge find_surge(std::span<const Surge> windows, double usual_hits, double usual_trials) {
  const double toll = std::log(windows.size()) / 2;
  Surge best{.evidence = -toll - 1};
  for (size_t first = 0; first < windows.size(); ++first) {
    if (first > 0 && windows[first].hits == 0) continue;
    Surge run;
    for (size_t last = first; last < windows.size(); ++last) {
      run.hits += windows[last].hits;
      run.trials += std::max(windows[last].trials, windows[last].hits);
      const bool whole = first == 0 && last + 1 == windows.size();
      if (windows[last].hits == 0 && !whole) continue;
      run.evidence = evidence_of_rise(run.hits, run.trials, usual_hits, usual_trials) - (whole ? 0 : toll);
      if (run.evidence > best.evidence) best = run;
    }
  }
  return best;
}

double score_failure(const Suspect& suspect) {
  const bool usual = suspect.baseline_hits >= 5 && suspect.surge.evidence < 9;
  if (usual) return 0;
  const double hidden = static_cast<double>(suspect.doubtful_hits) / suspect.total.hits;
  return (20 + (4 * suspect.total.traces)) * (1 - (0.8 * hidden));
}

// A rise in the number of slow calls counts, and so does how slow they were.
double score_time(const Suspect& suspect, bool has_window) {
  const Surge& surge = suspect.surge;
  const double evidence =
      surge.evidence + (surge.hits * suspect.independence() * suspect.total.surprise / suspect.total.hits);
  if (suspect.total.traces < 3 || surge.evidence < (has_window ? 5 : 3) || evidence < 12 ||
      surge.share() < 0.04)
    return 0;
  return evidence * surge.share() * (suspect.ambiguous ? 0.8 : 1);
}

// Which branches requests take drifts all the time. A line has to stop, or to come from nowhere, and on a
// course that healthy calls take too, that has to last.
double score_logs(const Suspect& suspect, bool has_window) {
  const Surge& surge = suspect.surge;
  const double usual = suspect.baseline_hits / suspect.baseline_trials;
  const bool doubtful = suspect.doubtful_hits > 0;
  const bool marked = surge.share() >= usual + (doubtful || usual > 0.02 ? 0.3 : 0.1) &&
                      (surge.share() >= 0.9 || usual <= 0.1);
  if (!marked || suspect.total.traces < 2) return 0;
  const double lasting = static_cast<double>(surge.trials) / static_cast<double>(suspect.trials);
  const double score = surge.evidence * std::sqrt(surge.share()) * std::min(1.0, lasting + 0.2);
  if (doubtful) return surge.evidence < 12 || (has_window && lasting < 0.5) ? 0 : score / 2;
  // Among hundreds of patterns, one or another stops for a few seconds.
  return surge.evidence < (has_window ? 5.5 : 12) || score < 3 ? 0 : score * 2;
}

class Lineup {
 public:
  Lineup(const Settings& settings, const Catalog& catalog, const Paths& paths)
      : settings_(settings), catalog_(catalog), paths_(paths) {}

  void add(const Window& window) {
    if (window.start_us == Window::baseline) {
      baseline_.merge(window);
      return;
    }
    windows_[window.start_us].push_back(&window);
    all_calls_ += window.total_calls();
    for (const auto& [key, count] : window.counts) {
      if (key.symptom != Symptom::logs_read) add(window.start_us, key, count);
    }
  }

  std::vector<Suspect> finish() {
    std::vector<Suspect> suspects;
    for (Entry& entry : entries_ | std::views::values) {
      score(entry);
      suspects.push_back(std::move(entry.suspect));
    }
    return suspects;
  }

 private:
  struct Entry {
    Suspect suspect;
    std::map<int64_t, Count> hits;  // by window
    std::map<SiteId, Rate> sites;   // with their baselines
  };

  void add(int64_t window, const FindingKey& key, const Count& count) {
    const bool logs = key.symptom >= Symptom::new_logs;
    const bool ambiguous = key.symptom == Symptom::network && key.doubtful;
    const Site& site = catalog_[key.site];
    Entry& entry = entries_[{key.symptom, key.service, key.host, ambiguous || (logs && key.doubtful),
                             logs ? site.operation : 0, logs ? key.detail : 0}];
    Suspect& suspect = entry.suspect;
    if (entry.hits.empty()) suspect = {key.symptom, key.service, key.host, ambiguous};
    entry.hits[window].merge({.hits = count.hits, .first_us = count.first_us, .last_us = count.last_us});
    entry.sites.try_emplace(key.site, count.baseline);
    suspect.total.merge(count);
    suspect.doubtful_hits += key.doubtful ? count.hits : 0;
    suspect.details[key.detail] += count.hits;
    suspect.methods[site.method] += count.hits;
    suspect.paths[key.path] += count.traces;
    if (key.symptom == Symptom::network) suspect.callers[{paths_.last(key.path), key.detail}] += count.hits;
    if (suspect.is_failure()) all_failures_ += count.hits;
  }

  int64_t trials_in(const Window& window, const Entry& entry) const {
    int64_t trials = 0;
    for (const SiteId site : entry.sites | std::views::keys) {
      if (entry.suspect.is_about_logs()) {
        const auto read = window.counts.find(
            {Symptom::logs_read, false, site, catalog_[site].service, catalog_[site].host});
        trials += read == window.counts.end() ? 0 : read->second.hits;
      } else if (site < window.calls.size()) {
        trials += window.calls[site];
      }
    }
    return trials;
  }

  // Failures are compared with the same sites outside the window. Failing that, rare ones are compared with
  // the rest of the system: a few everywhere are no one's fault.
  void find_usual_failures(Entry& entry) const {
    Suspect& suspect = entry.suspect;
    suspect.baseline_trials = trials_in(baseline_, entry);
    for (const auto& [key, count] : baseline_.counts) {
      if (key.symptom == suspect.symptom && key.service == suspect.service && key.host == suspect.host)
        suspect.baseline_hits += count.hits;
    }
    if (suspect.baseline_hits >= 5 || suspect.total.hits * 100 >= suspect.trials) return;
    suspect.baseline_hits = all_failures_ - suspect.total.hits;
    suspect.baseline_trials = all_calls_ - suspect.trials;
  }

  void score(Entry& entry) const {
    Suspect& suspect = entry.suspect;
    if (suspect.is_about_logs() && suspect.total.traces < 2) return;
    std::vector<Surge> series;
    for (const auto& [start, parts] : windows_) {
      Surge& counts = series.emplace_back(entry.hits.contains(start) ? entry.hits.at(start).hits : 0);
      if (counts.hits > 0 && counts.hits >= suspect.peak.hits) suspect.peak = entry.hits.at(start);
      for (const Window* part : parts) counts.trials += trials_in(*part, entry);
      suspect.trials += std::max(counts.trials, counts.hits);
      if (counts.trials > 0) suspect.percent_hit.emplace_back(start, 100 * std::min(counts.share(), 1.0));
    }
    for (const Rate& rate : entry.sites | std::views::values) {
      suspect.baseline_hits += rate.hits;
      suspect.baseline_trials += rate.trials;
    }
    if (suspect.is_failure()) find_usual_failures(entry);
    suspect.surge = find_surge(series, suspect.baseline_hits, suspect.baseline_trials);
    suspect.surge.evidence *= suspect.independence();
    if (suspect.symptom == Symptom::retried) return;
    suspect.score = suspect.is_failure()      ? score_failure(suspect)
                    : suspect.is_about_logs() ? score_logs(suspect, settings_.has_window())
                                              : score_time(suspect, settings_.has_window());
  }

  const Settings& settings_;
  const Catalog& catalog_;
  const Paths& paths_;
  std::map<int64_t, std::vector<const Window*>> windows_;
  Window baseline_;
  int64_t all_calls_ = 0;
  int64_t all_failures_ = 0;
  std::map<std::tuple<Symptom, NameId, NameId, bool, SiteId, NameId>, Entry> entries_;
};

}  // namespace

std::vector<Suspect> find_suspects(std::span<const Window* const> windows, const Settings& settings,
                                   const Catalog& catalog, const Paths& paths) {
  Lineup lineup(settings, catalog, paths);
  for (const Window* window : windows) lineup.add(*window);
  return lineup.finish();
}

}  // namespace weir::tools::diagnose
