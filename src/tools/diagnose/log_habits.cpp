#include "tools/diagnose/log_habits.hpp"

#include <algorithm>

namespace weir::tools::diagnose {
namespace {

// Shares of an operation's calls.
constexpr double seldom = 0.1;
constexpr double often = 0.3;

}  // namespace

uint32_t LogHabits::Habits::count(PatternId pattern) const {
  if (pattern == LogPatterns::root) return calls;
  const auto found = counts.find(pattern);
  return found == counts.end() ? 0 : found->second;
}

LogHabits::LogHabits(const Settings& settings, const LogPatterns& patterns)
    : patterns_(patterns), trusts_all_(settings.has_window()), room_(settings.shares().logs / 128) {}

bool LogHabits::compare(SiteId operation, std::span<const PatternId> matched, Report report) const {
  const auto found = operations_.find(operation);
  if (found == operations_.end() || found->second.calls < (trusts_all_ ? 3 : 20)) return false;
  const Habits& habits = found->second;
  const auto has = [&](PatternId id) {
    return id == LogPatterns::root || std::ranges::binary_search(matched, id);
  };

  // Of patterns that say the same, only the shortest is reported.
  for (const PatternId id : matched) {
    const uint32_t count = habits.count(id);
    if (count <= seldom * habits.calls && habits.count(patterns_[id].parent) > count)
      report(Symptom::new_logs, id, {count, habits.calls});
  }
  for (const auto& [id, count] : habits.counts) {
    if (count < often * habits.calls || patterns_[id].complains || has(id)) continue;
    const PatternId parent = patterns_[id].parent;
    if (has(parent) || habits.count(parent) > count)
      report(Symptom::missing_logs, id, {habits.calls - count, habits.calls});
  }
  return true;
}

bool LogHabits::is_surprising(SiteId operation, std::span<const PatternId> matched) const {
  bool surprising = false;
  compare(operation, matched, [&](Symptom, PatternId, Rate baseline) {
    surprising |= baseline.hits <= seldom * baseline.trials;
  });
  return surprising;
}

// Without a window, surprises are learned slowly: a fault stays visible, and a new release becomes usual.
void LogHabits::learn(SiteId operation, std::span<const PatternId> matched) {
  constexpr uint32_t surprises_per_lesson = 8;
  constexpr uint32_t calls_remembered = 1 << 14;
  Habits& habits = operations_[operation];
  if (!trusts_all_ && is_surprising(operation, matched) && ++habits.surprises % surprises_per_lesson != 0)
    return;
  for (const PatternId id : matched) {
    if (room_ == 0 && !habits.counts.contains(id)) continue;
    if (++habits.counts[id] == 1) --room_;
  }
  if (++habits.calls < calls_remembered) return;
  habits.calls /= 2;
  room_ += erase_if(habits.counts, [](auto& entry) { return (entry.second /= 2) == 0; });
}

}  // namespace weir::tools::diagnose
