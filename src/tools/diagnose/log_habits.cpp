#include "tools/diagnose/log_habits.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <ranges>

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

uint64_t LogHabits::Habits::course_of(std::span<const PatternId> matched) const {
  size_t course = 0;
  for (const PatternId id : matched) {
    if (std::ranges::binary_search(steady, id)) boost::hash_combine(course, id);
  }
  return course;
}

size_t LogHabits::Habits::alike(uint64_t course) const {
  return std::ranges::count(samples, course, &Sample::course);
}

// Where logs begin and end, some calls have lost their lines, so silence has to be commoner than any other
// course.
bool LogHabits::Habits::is_familiar(uint64_t course) const {
  return alike(course) >= std::max<size_t>(2, samples.size() / (course == 0 ? 4 : 25));
}

bool LogHabits::Habits::has_seen(std::span<const PatternId> matched) const {
  const uint64_t course = course_of(matched);
  return course == 0 ? is_familiar(course) : alike(course) > 0;
}

Rate LogHabits::Habits::strays_without(PatternId pattern) const {
  const auto strays = std::ranges::count_if(samples, [&](const Sample& sample) {
    return !sample.familiar && !std::ranges::binary_search(sample.matched, pattern);
  });
  return {static_cast<uint32_t>(strays), static_cast<uint32_t>(samples.size())};
}

LogHabits::LogHabits(const Settings& settings, const LogPatterns& patterns)
    : patterns_(patterns),
      trusts_all_(settings.has_window()),
      room_(settings.shares().logs / 128),
      sample_room_(settings.shares().logs / 8 / sizeof(PatternId)) {}

uint64_t LogHabits::statements_of(std::span<const PatternId> matched) const {
  size_t hash = 0;
  for (const PatternId id : matched) {
    if (!patterns_[id].past_location) boost::hash_combine(hash, id);
  }
  return hash;
}

// If no healthy call stops where this one did, one that logged the same and went on.
const LogHabits::Sample* LogHabits::find_fuller(const Habits& habits,
                                                std::span<const PatternId> matched) const {
  if (matched.empty() || std::ranges::contains(habits.samples, statements_of(matched), &Sample::statements))
    return nullptr;
  const auto fuller = std::ranges::find_if(habits.samples, [&](const Sample& sample) {
    return sample.familiar && std::ranges::all_of(matched | std::views::reverse, [&](PatternId id) {
             return patterns_[id].past_location || std::ranges::binary_search(sample.matched, id);
           });
  });
  return fuller == habits.samples.end() ? nullptr : &*fuller;
}

bool LogHabits::compare(SiteId operation, std::span<const PatternId> matched, Report report) const {
  const auto found = operations_.find(operation);
  if (found == operations_.end() || found->second.calls < (trusts_all_ ? 3 : 20)) return false;
  const Habits& habits = found->second;
  const auto has = [&](PatternId id) {
    return id == LogPatterns::root || std::ranges::binary_search(matched, id);
  };

  std::optional<bool> familiar;
  const auto is_familiar = [&] {
    return familiar ? *familiar : familiar.emplace(habits.is_familiar(habits.course_of(matched)));
  };

  // Of patterns that say the same, only the shortest is reported.
  for (const PatternId id : matched) {
    const uint32_t count = habits.count(id);
    if (count <= seldom * habits.calls && habits.count(patterns_[id].parent) > count)
      report(Symptom::new_logs, id, {count, habits.calls}, count >= 2 && is_familiar());
  }
  const Sample* fuller = find_fuller(habits, matched);
  for (const auto& [id, count] : habits.counts) {
    if (count < seldom * habits.calls || has(id)) continue;
    const PatternId parent = patterns_[id].parent;
    if (!has(parent) && habits.count(parent) <= count) continue;
    // A call that was cut short lacks even the lines of a rare branch, and complaints.
    if (fuller != nullptr && std::ranges::binary_search(fuller->matched, id) &&
        std::ranges::binary_search(habits.steady, id)) {
      report(Symptom::missing_logs, id, {0, static_cast<uint32_t>(habits.samples.size())}, false);
      continue;
    }
    if (count < often * habits.calls || patterns_[id].complains) continue;
    const Rate any_without{habits.calls - count, habits.calls};
    report(Symptom::missing_logs, id,
           is_familiar() || habits.samples.empty() ? any_without : habits.strays_without(id), is_familiar());
  }
  return true;
}

bool LogHabits::is_surprising(SiteId operation, std::span<const PatternId> matched) const {
  bool surprising = false;
  compare(operation, matched, [&](Symptom, PatternId, Rate baseline, bool) {
    surprising |= baseline.hits <= seldom * baseline.trials;
  });
  return surprising;
}

void LogHabits::add_sample(Habits& habits, std::span<const PatternId> matched) {
  constexpr size_t most_samples = 128;
  constexpr size_t overhead = 16;  // a sample's own, in patterns
  // A reservoir, with a hash for its chance, so that a file always gives one result.
  const size_t scattered = hash_of(std::to_string(habits.calls));
  if (sample_room_ >= matched.size() + overhead) {
    const size_t place =
        habits.samples.size() < most_samples ? habits.samples.size() : scattered % habits.calls;
    if (place < most_samples) {
      if (place == habits.samples.size()) {
        habits.samples.emplace_back();
        sample_room_ -= overhead;
      }
      sample_room_ += habits.samples[place].matched.size() - matched.size();
      habits.samples[place] = {std::vector(std::from_range, matched), statements_of(matched),
                               habits.course_of(matched)};
    }
  }
  if (++habits.stale_calls <= habits.calls / 16) return;
  habits.stale_calls = 0;
  habits.steady.clear();
  for (const auto& [id, count] : habits.counts) {
    if (count >= seldom * habits.calls && !patterns_[id].past_location) habits.steady.push_back(id);
  }
  std::ranges::sort(habits.steady);
  for (Sample& sample : habits.samples) sample.course = habits.course_of(sample.matched);
  for (Sample& sample : habits.samples) sample.familiar = habits.is_familiar(sample.course);
}

// Without a window or near one, surprises are learned slowly: a fault stays visible, and a new release
// becomes usual.
void LogHabits::learn(SiteId operation, std::span<const PatternId> matched, bool near_window) {
  constexpr uint32_t surprises_per_lesson = 8;
  constexpr uint32_t enough_far_calls = 5;
  constexpr uint32_t calls_remembered = 1 << 14;
  Habits& habits = operations_[operation];
  if (!near_window) ++habits.far_from_window;
  const bool surprising = near_window
                              ? habits.far_from_window >= enough_far_calls && !habits.has_seen(matched)
                              : !trusts_all_ && is_surprising(operation, matched);
  if (surprising && ++habits.surprises % surprises_per_lesson != 0) return;
  for (const PatternId id : matched) {
    if (room_ == 0 && !habits.counts.contains(id)) continue;
    if (++habits.counts[id] == 1) --room_;
  }
  ++habits.calls;
  if (!surprising || !near_window) add_sample(habits, matched);
  if (habits.calls < calls_remembered) return;
  habits.calls /= 2;
  room_ += erase_if(habits.counts, [](auto& entry) { return (entry.second /= 2) == 0; });
}

}  // namespace weir::tools::diagnose
