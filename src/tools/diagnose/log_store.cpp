#include "tools/diagnose/log_store.hpp"

namespace weir::tools::diagnose {
namespace {

constexpr int64_t period_us = 10'000'000;
constexpr size_t most_periods = 1 << 15;

}  // namespace

template <class Condition>
void LogStore::drop(Condition condition) {
  erase_if(traces_, [&](auto& entry) {
    if (!condition(entry.first, entry.second)) return false;
    bytes_ -= entry.second.bytes();
    return true;
  });
}

void LogStore::add(std::span<const Line> lines) {
  constexpr size_t most_lines_of_a_trace = 8192;
  for (const Line& line : lines) {
    if (!in_sample(line.trace, sample_shift_)) continue;
    if (periods_.size() < most_periods) periods_.insert(line.time_us / period_us);
    Lines& held = traces_[line.trace];
    if (held.lines.size() == most_lines_of_a_trace) continue;
    bytes_ -= held.lines.empty() ? 0 : held.bytes();
    held.lines.push_back(line);
    held.aged = false;
    bytes_ += held.bytes();
  }
  while (bytes_ > budget_bytes_ && sample_shift_ < 32) {
    ++sample_shift_;
    drop([&](uint64_t trace, const Lines&) { return !in_sample(trace, sample_shift_); });
  }
}

std::span<const Line> LogStore::lines_of(uint64_t trace) const {
  const auto found = traces_.find(trace);
  return found == traces_.end() ? std::span<const Line>() : found->second.lines;
}

bool LogStore::covers(uint64_t trace, int64_t time_us) const {
  const int64_t period = time_us / period_us;
  return in_sample(trace, sample_shift_) && periods_.contains(period - 1) && periods_.contains(period) &&
         periods_.contains(period + 1);
}

void LogStore::age() {
  drop([](uint64_t, Lines& held) { return std::exchange(held.aged, true); });
  if (sample_shift_ > 0 && bytes_ < budget_bytes_ / 8) --sample_shift_;
}

}  // namespace weir::tools::diagnose
