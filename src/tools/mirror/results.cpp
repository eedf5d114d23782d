#include "tools/mirror/results.hpp"

#include "base/text.hpp"
#include "formats/lines.hpp"
#include "state/mirror_jobs.hpp"
#include "verdict/comparison.hpp"
#include "verdict/statistics.hpp"

namespace weir::tools::mirror {
namespace {

using compare::Fault;

constexpr size_t most_remembered = 100'000;
constexpr size_t most_noise_shown = 20;
// With fewer events of a type, not having seen a value vary says little.
constexpr uint64_t fewest_telling_events = 30;
constexpr double noise_confidence = 0.999;

}  // namespace

Result<Results> Results::of(state::Store& store, const std::string& run) {
  Results results(store, run);
  WEIR_TRY(results.for_each_turn([&](TurnResult& result, std::string_view) {
    results.learn(result);
    return Status();
  }));
  results.decide_noise();
  return results;
}

Status Results::for_each_turn(Visit visit) const {
  const int64_t turns = WEIR_TRY(state::finished_mirror_turns(store_, run_));
  for (int64_t number = 0; number < turns; ++number) {
    const auto turn = WEIR_TRY(state::find_mirror_turn(store_, run_, number));
    if (!turn) return fatal("the job {} was removed from {} while it was being read", run_, store_.name());
    Arena arena;
    TurnResult result = WEIR_TRY(TurnResult::decode(turn->result, arena));
    WEIR_TRY(visit(result, turn->events));
  }
  return {};
}

void Results::learn(const TurnResult& result) {
  const auto add_up = [](auto& totals, const auto& more) {
    for (const auto& [name, amount] : more) {
      if (totals.size() < most_remembered || totals.contains(name)) totals[name] += amount;
    }
  };
  effective_ += result.effective;
  add_up(types_, result.types);
  add_up(variations_, result.variations);
  if (late_.size() < most_remembered) late_.insert_range(result.late);
}

// A value with few choices, such as a random shard, is often the same in both passes by luck. The candidate
// then departs from both no more often than it agrees with just one, unless something has changed.
void Results::decide_noise() {
  std::set<std::string_view> varying;
  for (const auto& [place, variation] : variations_) {
    if (variation.varied > 0) varying.insert(place.first);
  }
  for (const auto& [place, variation] : variations_) {
    if (place.first == "$error") continue;  // a changed exception is never put down to luck
    const auto type = types_.find(place.second);
    const bool is_rare = type == types_.end() || type->second < fewest_telling_events;
    if ((variation.varied > 0 || (is_rare && varying.contains(place.first))) &&
        !verdict::outnumbers(variation.unexplained, variation.coincided, noise_confidence)) {
      by_chance_.insert(place);
    }
  }
}

bool Results::settle(Finding& finding) const {
  std::erase_if(finding.differences, [&](const compare::Difference& difference) {
    return difference.kind == compare::Difference::Kind::changed &&
           by_chance_.contains({difference.general_path, finding.type});
  });
  if (finding.fault && finding.fault != Fault::duplicated && late_.contains(finding.event))
    finding.fault = Fault::timed_out;
  return finding.fault || !finding.differences.empty();
}

Status Results::for_each_differing(FunctionRef<Status(std::string_view line)> take) const {
  return for_each_turn([&](TurnResult& result, std::string_view lines) -> Status {
    for (Finding& finding : result.findings) {
      const std::string_view line = formats::take_line(lines);
      if (settle(finding)) WEIR_TRY(take(line));
    }
    return {};
  });
}

void Results::add_noise_to(verdict::Report& report) const {
  std::map<std::string_view, Variation> paths;
  for (const auto& place : by_chance_) paths[place.first].suppressed += variations_.at(place).unexplained;
  for (const auto& [place, variation] : variations_) {
    if (variation.varied > 0) paths[place.first] += variation;
  }
  std::vector<verdict::Figures> list;
  for (const auto& [path, variation] : paths) {
    if (list.size() == compare::Tally::most_groups) break;
    list.emplace_back()
        .add("path", path)
        .add("varied", variation.varied)
        .add("suppressed", variation.suppressed);
    if (list.size() > most_noise_shown) continue;
    report.summary += fmt::format("noise at {}: it varied {} between the primary's passes; suppressed {}\n",
                                  printable(path), counted(variation.varied, "time"),
                                  counted(variation.suppressed, "difference"));
  }
  if (paths.size() > most_noise_shown)
    report.summary += fmt::format("and at {}\n", counted(paths.size() - most_noise_shown, "more path"));
  report.figures.add("noise", list);
}

Status Results::add_to(verdict::Report& report, const Plan& plan) const {
  compare::Tally tally;
  verdict::SpeedComparison speed;
  WEIR_TRY(for_each_turn([&](TurnResult& result, std::string_view) {
    compare::Tally turn;
    turn.compared = result.events;
    turn.suppressed = result.suppressed;
    tally.merge(turn);
    for (Finding& finding : result.findings) {
      if (!settle(finding)) continue;
      if (finding.fault) tally.add(*finding.fault, finding.key);
      if (!finding.differences.empty()) tally.add(finding.differences, finding.key, finding.type);
    }
    for (const auto& [type, primary, candidate] : result.timings) speed.add(type, primary, candidate);
    speed.end_turn();
    return Status();
  }));
  verdict::add_comparison(report, tally, plan.rules, "event");
  if (tally.compared > 0 && effective_ == 0) {
    report.checks.push_back({"events",
                             "had an effect",
                             verdict::Verdict::inconclusive,
                             {"nothing came of any event, on either side"}});
  }
  add_noise_to(report);
  const verdict::SpeedLimits limits = plan.speed.value_or(verdict::SpeedLimits());
  if (limits.judge) speed.add_to(report, limits, plan.speed.has_value());
  return {};
}

}  // namespace weir::tools::mirror
