#include "tools/diagnose/ranking.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "tools/diagnose/evidence.hpp"

namespace weir::tools::diagnose {
namespace {

constexpr size_t most_causes = 10;
constexpr size_t most_evidence = 6;
// What is left of a score once another suspect explains it.
constexpr double explained = 0.1;
// Times and log lines vary by themselves. Below this share of the best score they are not worth reading.
constexpr double negligible = 0.15;
// For a host that has run out of something: more than chance gives any other suspect.
constexpr double saturation_score = 40;

using Place = std::pair<NameId, NameId>;  // a service and a host

struct Accused {
  std::vector<const Suspect*> suspects;  // best first
  std::vector<std::string> notes;
  Count outbound;  // the time lost on its own calls
  double outbound_score = 0;
  Count served;  // its calls between `since` and `until`
};

class Ranking {
 public:
  Ranking(std::span<const Window* const> windows, const Knowledge& knowledge)
      : known_(knowledge), suspects_(find_suspects(windows, known_.settings, known_.catalog, known_.paths)) {
    if (known_.settings.has_window()) accuse_all_that_served(windows);
  }

  void finish(Diagnosis& diagnosis) {
    see_through_false_retries();
    drop_rare_failures();
    settle_ambiguous_time();
    discount_callers_logs();
    blame_callers_for_lost_time();
    for (const Suspect& suspect : suspects_) {
      if (suspect.symptom == Symptom::retried) {
        diagnosis.retried.emplace_back(text(suspect.service), text(suspect.host), suspect.total.hits);
      } else {
        accused_[{suspect.service, suspect.host}].suspects.push_back(&suspect);
      }
    }
    const bool troubled =
        std::ranges::any_of(suspects_, [](const Suspect& suspect) { return suspect.score > 0; });
    for (auto& [place, accused] : accused_) {
      if (!troubled && !known_.settings.has_window()) break;
      if (Cause cause = judge(place, accused); cause.score > 0) diagnosis.causes.push_back(std::move(cause));
    }
    keep_the_best(diagnosis);
  }

 private:
  std::string text(NameId name) const { return std::string(known_.catalog.text(name)); }

  // Told when the trouble was, it looks at the metrics of hosts whose calls show nothing.
  void accuse_all_that_served(std::span<const Window* const> windows) {
    for (const Window* window : windows) {
      for (size_t id = 0; window->start_us != Window::baseline && id < window->calls.size(); ++id) {
        if (window->calls[id] == 0) continue;
        Count& served = accused_[{known_.catalog[id].service, known_.catalog[id].host}].served;
        served.merge({.hits = window->calls[id], .first_us = window->start_us, .last_us = window->start_us});
      }
    }
  }

  auto scored(auto condition) {
    return suspects_ | std::views::filter([condition](const Suspect& suspect) {
             return suspect.score > 0 && condition(suspect);
           });
  }

  // A caller that makes one call twice looks like one that retries, and then its failure looks like its own.
  // If the callee's failures mostly do reach its callers, these did too.
  void see_through_false_retries() {
    std::map<Place, int64_t> passed_on;
    for (const Suspect& suspect : suspects_) {
      if (suspect.is_failure()) passed_on[{suspect.service, suspect.host}] += suspect.total.hits;
    }
    std::map<NameId, int64_t> inherited;
    for (const Suspect& suspect : suspects_) {
      if (suspect.symptom != Symptom::retried ||
          passed_on[{suspect.service, suspect.host}] <= suspect.total.hits)
        continue;
      for (const auto& [path, traces] : suspect.paths) {
        for (const NameId caller : known_.paths.services(path)) inherited[caller] += traces;
      }
    }
    for (Suspect& suspect : suspects_) {
      if (suspect.is_failure() && suspect.total.traces <= inherited[suspect.service]) suspect.score = 0;
    }
  }

  // A failure that is rare where it happens, and beside the main one too, is noise.
  void drop_rare_failures() {
    const auto fails = [](const Suspect& suspect) { return suspect.is_failure(); };
    int64_t most = 0;
    for (const Suspect& suspect : scored(fails)) most = std::max(most, suspect.total.traces);
    for (Suspect& suspect : scored(fails)) {
      if (suspect.total.traces * 20 < most &&
          suspect.total.hits * (suspect.total.hits < 3 ? 10 : 50) < suspect.trials)
        suspect.score = 0;
    }
  }

  // The same time was put down both to the caller and to the way to its callee. The better fit keeps it.
  void settle_ambiguous_time() {
    const auto is_ambiguous = [](const Suspect& suspect) { return suspect.ambiguous; };
    const auto callers_of = [&](const Suspect& way) {
      return scored([&way](const Suspect& suspect) {
        return suspect.symptom == Symptom::slow && way.callers.contains({suspect.service, suspect.host});
      });
    };
    for (Suspect& way : scored(is_ambiguous)) {
      const auto fits_better = [&](const Suspect& caller) {
        return caller.score > way.score || caller.surge.share() >= 0.8 * way.surge.share();
      };
      if (std::ranges::any_of(callers_of(way), fits_better)) way.score = 0;
    }
    for (const Suspect& way : scored(is_ambiguous)) {
      for (Suspect& caller : callers_of(way)) {
        if (2 * way.callers.at({caller.service, caller.host}) > caller.total.hits) caller.score = 0;
      }
    }
  }

  // A caller's lines change when its callee misbehaves, in the same requests. That speaks against the callee.
  void discount_callers_logs() {
    std::map<Suspect*, double> raised;
    std::map<Suspect*, double> lowered;
    for (Suspect& caller : scored([](const Suspect& each) { return each.is_about_logs(); })) {
      Suspect* best = nullptr;
      for (Suspect& callee : scored([&](const Suspect& each) { return explains(each, caller); })) {
        if (best == nullptr || callee.score > best->score) best = &callee;
      }
      if (best == nullptr) continue;
      lowered[&caller] = 0.5 * std::min(caller.score, best->score);
      raised[best] = std::max(raised[best], 0.5 * caller.score);
    }
    for (const auto& [callee, more] : raised) callee->score += more;
    for (const auto& [caller, score] : lowered) caller->score = score;
  }

  bool explains(const Suspect& callee, const Suspect& caller) const {
    const double enough = callee.is_failure() || callee.is_about_logs() ? 0.2 : 1;
    return callee.service != caller.service && callee.score >= enough * caller.score &&
           2 * traces_through(caller.service, callee) >=
               static_cast<double>(caller.surge.hits) * caller.independence();
  }

  double traces_through(NameId caller, const Suspect& suspect) const {
    double count = 0;
    for (const auto& [path, traces] : suspect.paths) count += known_.paths.passes(path, caller) ? traces : 0;
    return count;
  }

  // If one host loses time on the way to several services, the fault is at its end. So it is with one, if
  // only the caller has trouble of its own.
  void blame_callers_for_lost_time() {
    std::map<Place, std::vector<Suspect*>> by_caller;
    for (Suspect& way :
         scored([](const Suspect& each) { return each.symptom == Symptom::network && !each.ambiguous; })) {
      for (const auto& [caller, hits] : way.callers) {
        if (hits >= 0.8 * way.total.hits) by_caller[caller].push_back(&way);
      }
    }
    for (auto& [caller, ways] : by_caller) {
      const double best = std::ranges::max(ways, {}, &Suspect::score)->score;
      std::erase_if(ways, [&](const Suspect* way) { return way->score < negligible * best; });
      const auto services = ways | std::views::transform(&Suspect::service) | std::ranges::to<std::set>();
      if (services.size() < 2 && !has_own_trouble(caller, *ways.front())) continue;
      Accused& accused = accused_[caller];
      for (Suspect* way : ways) {
        accused.outbound_score += way->score;
        accused.notes.push_back(
            fmt::format("on the way to {}, {}", text(way->service), describe(*way, known_.catalog)));
        accused.outbound.merge(way->total);
        way->score *= explained;
      }
    }
  }

  bool has_own_trouble(Place caller, const Suspect& way) {
    const auto shows = [&](Place place, Symptom symptom) {
      return !scored([&](const Suspect& each) {
                return Place(each.service, each.host) == place && each.symptom == symptom &&
                       each.score >= negligible * way.score;
              }).empty();
    };
    if (shows({way.service, way.host}, Symptom::slow)) return false;
    return shows(caller, Symptom::network) || shows(caller, Symptom::slow) ||
           std::ranges::any_of(anomalies_of(text(caller.first), text(caller.second), way.total),
                               &Anomaly::saturated);
  }

  std::vector<Anomaly> anomalies_of(const std::string& service, const std::string& host,
                                    const Count& seen) const {
    const Settings& settings = known_.settings;
    const auto around = [&](int64_t margin_us) {
      return known_.metrics.anomalies(host, service,
                                      settings.since ? settings.since->us : seen.first_us - margin_us,
                                      settings.until ? settings.until->us : seen.last_us + margin_us);
    };
    // The margin allows for clocks that differ, but in a short run it may leave no baseline.
    const std::vector<Anomaly> anomalies = around(2'000'000);
    return anomalies.empty() && !(settings.since && settings.until) ? around(0) : anomalies;
  }

  Cause judge(Place place, Accused& accused) {
    std::ranges::stable_sort(accused.suspects, std::greater(), &Suspect::score);
    Cause cause{.service = text(place.first), .host = text(place.second), .kind = kind_of(Symptom::network)};
    Count all = accused.outbound;
    std::vector<double> scores{accused.outbound_score};
    std::set<Symptom> counted;
    for (const Suspect* suspect : accused.suspects) {
      if (suspect->score == 0) break;
      if (counted.empty() && suspect->score >= accused.outbound_score) cause.kind = kind_of(suspect->symptom);
      // Several patterns are mostly one event, so a symptom counts once.
      if (counted.insert(suspect->symptom).second) scores.push_back(suspect->score);
      add(*suspect, cause, all);
    }
    cause.evidence.append_range(accused.notes);
    const double best = std::ranges::max(scores);
    cause.score = (best + std::ranges::fold_left(scores, 0.0, std::plus())) / 2;
    weigh_metrics(accused, cause, all);

    if (cause.paths.empty()) cause.paths[{cause.service}] = cause.traces = all.traces;
    cause.examples = all.examples;
    cause.first_us = all.first_us;
    cause.last_us = all.last_us;
    if (cause.evidence.size() > most_evidence) cause.evidence.resize(most_evidence);
    return cause;
  }

  void add(const Suspect& suspect, Cause& cause, Count& all) const {
    all.merge(suspect.total);
    cause.evidence.push_back(describe(suspect, known_.catalog));
    if (!cause.paths.empty()) return;
    cause.metrics.push_back(
        {.name = fmt::format("% of calls: {}", kind_of(suspect.symptom)), .points = suspect.percent_hit});
    cause.metrics.back().thin(false);
    cause.traces = suspect.total.traces;
    for (const auto& [path, traces] : suspect.paths) {
      std::vector<std::string> services;
      for (const NameId service : known_.paths.services(path)) services.push_back(text(service));
      services.push_back(cause.service);
      if (traces > 0) cause.paths[services] += traces;
    }
  }

  // An anomaly explains a host's symptoms. Saturation also makes a cause of symptoms too few to be sure of,
  // or of none.
  void weigh_metrics(const Accused& accused, Cause& cause, Count& all) const {
    const auto weak = std::ranges::find_if(accused.suspects,
                                           [](const Suspect* suspect) { return !suspect->is_about_logs(); });
    const bool has_weak = weak != accused.suspects.end();
    if (cause.score == 0 && !has_weak && accused.served.hits == 0) return;
    const Count& seen = cause.score > 0 ? all : has_weak ? (*weak)->total : accused.served;
    std::vector<Anomaly> anomalies = anomalies_of(cause.service, cause.host, seen);
    // One stray call long before the trouble stretches its time over many healthy readings.
    if (anomalies.empty() && cause.score > 0 && !accused.suspects.empty())
      anomalies = anomalies_of(cause.service, cause.host, accused.suspects.front()->peak);
    if (anomalies.empty() || (cause.score == 0 && !anomalies.front().saturated)) return;

    if (cause.score == 0) has_weak ? add(**weak, cause, all) : all.merge(accused.served);
    cause.score = (cause.score * 2) + (anomalies.front().saturated ? saturation_score : 0);
    cause.kind = "exhausted_host";
    cause.evidence.insert_range(cause.evidence.begin(),
                                anomalies | std::views::take(3) | std::views::transform(&Anomaly::evidence));
    cause.metrics.insert_range(cause.metrics.begin(),
                               anomalies | std::views::take(3) | std::views::transform(&Anomaly::curve));
  }

  static void keep_the_best(Diagnosis& diagnosis) {
    std::vector<Cause>& causes = diagnosis.causes;
    std::ranges::sort(causes, {},
                      [](const Cause& cause) { return std::tuple(-cause.score, cause.service, cause.host); });
    const auto best = std::ranges::find_if_not(causes, &Cause::is_failure);
    const double least = best == causes.end() ? 0 : negligible * best->score;
    std::erase_if(causes, [&](const Cause& cause) { return !cause.is_failure() && cause.score < least; });
    if (causes.size() > most_causes) causes.resize(most_causes);

    std::ranges::sort(diagnosis.retried, {},
                      [](const Retried& each) { return std::tuple(-each.calls, each.service, each.host); });
    if (diagnosis.retried.size() > most_causes) diagnosis.retried.resize(most_causes);
  }

  const Knowledge& known_;
  std::vector<Suspect> suspects_;
  std::map<Place, Accused> accused_;
};

}  // namespace

Diagnosis rank(std::span<const Window* const> windows, const Knowledge& knowledge) {
  Diagnosis diagnosis;
  for (const Window* window : windows) {
    const bool baseline = window->start_us == Window::baseline;
    diagnosis.calls += window->total_calls();
    diagnosis.baseline_calls += baseline ? window->total_calls() : 0;
    (baseline ? diagnosis.baseline_failed_traces : diagnosis.failed_traces) += window->failed_traces;
  }
  Ranking(windows, knowledge).finish(diagnosis);
  return diagnosis;
}

}  // namespace weir::tools::diagnose
