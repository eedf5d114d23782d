#include "tools/diagnose/tally.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace weir::tools::diagnose {
namespace {

constexpr size_t bytes_per_count = 256;
constexpr size_t most_windows_of_a_file = 256;
constexpr size_t most_windows = 8192;
constexpr int64_t never_counted = INT64_MIN;

}  // namespace

void Count::add_example(std::string_view trace) {
  const auto place = std::ranges::lower_bound(examples, trace);
  if (place != examples.end() && *place == trace) return;
  examples.emplace(place, trace);
  if (examples.size() > most_examples) examples.pop_back();
}

void Count::merge(const Count& other) {
  hits += other.hits;
  traces += other.traces;
  took_ms += other.took_ms;
  usual_ms += other.usual_ms;
  surprise += other.surprise;
  first_us = std::min(first_us, other.first_us);
  last_us = std::max(last_us, other.last_us);
  if (baseline.trials == 0) baseline = other.baseline;
  if (line == 0) line = other.line;
  for (const std::string& trace : other.examples) add_example(trace);
}

uint64_t Window::total_calls() const { return std::accumulate(calls.begin(), calls.end(), uint64_t{0}); }

void Window::merge(const Window& other) {
  calls.resize(std::max(calls.size(), other.calls.size()));
  for (size_t site = 0; site < other.calls.size(); ++site) calls[site] += other.calls[site];
  failed_traces += other.failed_traces;
  for (const auto& [key, count] : other.counts) counts[key].merge(count);
}

Tally::Tally(const Settings& settings)
    : settings_(settings), most_counts_(settings.shares().tallies * 3 / 4 / bytes_per_count) {}

int64_t Tally::start_of(int64_t time_us) const {
  if (!settings_.in_window(time_us)) return Window::baseline;
  return time_us - ((time_us - settings_.window_start_us()) % width_us_);
}

// The first and the last of the times around `time_us` that are in its window.
std::pair<int64_t, int64_t> Tally::period_of(int64_t time_us) const {
  if (time_us < settings_.window_start_us()) return {0, settings_.window_start_us() - 1};
  if (time_us > settings_.window_end_us()) return {settings_.window_end_us() + 1, INT64_MAX};
  return {start_of(time_us), std::min(start_of(time_us) + width_us_ - 1, settings_.window_end_us())};
}

Window& Tally::window_at(int64_t time_us, PartitionId partition) {
  Window& window = windows_[{start_of(time_us), partition}];
  window.start_us = start_of(time_us);
  window.changed = now_;
  return window;
}

void Tally::count_calls(std::span<const Call> calls, PartitionId partition, size_t site_count) {
  int64_t from_us = 0;
  int64_t to_us = -1;
  uint32_t* by_site = nullptr;
  for (const Call& call : calls) {
    if (call.start_us < from_us || call.start_us > to_us) [[unlikely]] {
      if (windows_.size() > 2 * most_windows_of_a_file && !settings_.is_live()) trim();
      Window& window = window_at(call.start_us, partition);
      window.calls.resize(std::max(window.calls.size(), site_count));
      by_site = window.calls.data();
      std::tie(from_us, to_us) = period_of(call.start_us);
    }
    ++by_site[call.site];
  }
}

void Tally::add(Finding& finding, PartitionId partition, std::string_view trace) {
  auto& counts = window_at(finding.time_us, partition).counts;
  if (counts_ >= most_counts_ / 2 && !counts.contains(finding.key)) finding.key.path = 0;
  if (counts_ >= most_counts_ && !counts.contains(finding.key)) {
    finding.time_us = never_counted;
    return;
  }
  const auto [place, added] = counts.try_emplace(finding.key);
  counts_ += added ? 1 : 0;
  place->second.merge({.hits = 1,
                       .traces = finding.first_in_trace ? 1 : 0,
                       .took_ms = finding.took_ms,
                       .usual_ms = finding.usual_ms,
                       .surprise = finding.surprise,
                       .first_us = finding.time_us,
                       .last_us = finding.time_us,
                       .baseline = finding.baseline,
                       .line = finding.line});
  if (finding.key.symptom != Symptom::logs_read) place->second.add_example(trace);
}

void Tally::retract(const Finding& finding, PartitionId partition, std::string_view trace) {
  if (finding.time_us == never_counted || !windows_.contains({start_of(finding.time_us), partition})) return;
  auto& counts = window_at(finding.time_us, partition).counts;
  const auto found = counts.find(finding.key);
  if (found == counts.end()) return;
  Count& count = found->second;
  count.traces -= finding.first_in_trace ? 1 : 0;
  count.took_ms -= finding.took_ms;
  count.usual_ms -= finding.usual_ms;
  count.surprise -= finding.surprise;
  std::erase(count.examples, trace);
  if (--count.hits > 0) return;
  counts.erase(found);
  --counts_;
}

// Returns the bytes that the counts of calls take.
size_t Tally::recount() {
  size_t bytes = 0;
  counts_ = 0;
  for (const Window& window : windows_ | std::views::values) {
    counts_ += window.counts.size();
    bytes += window.calls.size() * sizeof(uint32_t);
  }
  return bytes;
}

void Tally::widen() {
  width_us_ *= 2;
  for (const auto& [key, window] : std::exchange(windows_, {}))
    window_at(key.first, key.second).merge(window);
}

void Tally::trim() {
  const bool live = settings_.is_live();
  const auto too_large = [&] {
    return recount() > settings_.shares().tallies / 4 || counts_ >= most_counts_ * 3 / 4 ||
           windows_.size() > (live ? most_windows : most_windows_of_a_file);
  };
  while (windows_.size() > 2 && width_us_ < INT64_MAX / 64 && too_large()) {
    if (live) {
      windows_.erase(
          std::ranges::min_element(windows_, {}, [](const auto& entry) { return entry.second.changed; }));
    } else {
      widen();
    }
  }
  recount();
}

void Tally::drop_unchanged_since(Instant when) {
  std::erase_if(windows_, [&](const auto& entry) {
    return entry.second.changed < when && entry.second.start_us != Window::baseline;
  });
  recount();
}

void Tally::forget(PartitionId partition) {
  std::erase_if(windows_, [&](const auto& entry) { return entry.first.second == partition; });
  recount();
}

}  // namespace weir::tools::diagnose
