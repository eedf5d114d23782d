#include "tools/diagnose/horizon.hpp"

#include <algorithm>
#include <bit>

namespace weir::tools::diagnose {

TraceFilter::TraceFilter(size_t expected) : words_(std::bit_ceil(expected + 64)), mask_(words_.size() - 1) {}

// A median, so that no stray timestamp moves the horizon.
int64_t Horizon::Chunk::typical_time_us() const {
  std::array<int64_t, 31> times{};
  for (size_t i = 0; i < times.size(); ++i) times[i] = calls[i * chunk_calls / times.size()].start_us;
  std::ranges::nth_element(times, times.begin() + (times.size() / 2));
  return times[times.size() / 2];
}

Horizon::Horizon(Duration length, size_t budget_bytes)
    : length_us_(to_milliseconds(length) * 1000), budget_bytes_(budget_bytes) {}

void Horizon::append(const Calls& calls) {
  for (size_t done = 0; done < calls.calls.size();) {
    const size_t at = end_ % chunk_calls;
    if (at == 0) bytes_ += chunks_.emplace_back(std::make_unique_for_overwrite<Chunk>())->bytes();
    Chunk& chunk = *chunks_.back();
    const size_t count = std::min(chunk_calls - at, calls.calls.size() - done);
    std::copy_n(&calls.traces[done], count, &chunk.traces[at]);
    std::copy_n(&calls.calls[done], count, &chunk.calls[at]);
    if (!calls.ids.empty()) {
      if (chunk.ids.empty()) bytes_ += chunk_calls * sizeof(SpanIds);
      chunk.ids.resize(chunk_calls);
      std::copy_n(&calls.ids[done], count, &chunk.ids[at]);
    }
    done += count;
    end_ += count;
  }
}

void Horizon::scan(uint64_t from, uint64_t to, const TraceFilter& filter, Visit visit) const {
  std::array<uint16_t, chunk_calls> hits;
  for (uint64_t number = std::max(from, first_); number < to;) {
    const Chunk& chunk = *chunks_[(number - first_) / chunk_calls];
    const uint64_t base = number - (number % chunk_calls);
    const size_t end = std::min<uint64_t>(to - base, chunk_calls);
    size_t count = 0;
    for (size_t i = number - base; i < end; ++i) {
      hits[count] = i;
      count += filter.may_hold(chunk.traces[i]) ? 1 : 0;
    }
    for (const uint16_t i : std::span(hits).first(count)) __builtin_prefetch(&chunk.calls[i]);
    for (const uint16_t i : std::span(hits).first(count))
      visit(chunk.traces[i], base + i, {chunk.calls[i], chunk.ids.empty() ? SpanIds() : chunk.ids[i]});
    number = base + end;
  }
}

void Horizon::trim(size_t room_bytes) {
  // The last chunk may not be full, and the one before it tells the time.
  while (chunks_.size() > 3 && bytes_ > budget_bytes_ / 4) {
    const int64_t left_us = chunks_[chunks_.size() - 2]->typical_time_us() - chunks_[1]->typical_time_us();
    if (left_us < length_us_) {
      if (bytes_ + room_bytes <= budget_bytes_) return;
      shortest_us_ = std::clamp<int64_t>(left_us, 0, shortest_us_.value_or(length_us_));
    }
    bytes_ -= chunks_.front()->bytes();
    chunks_.pop_front();
    first_ += chunk_calls;
  }
}

void Horizon::forget(PartitionId partition) {
  for (uint64_t number = first_; number < end_; ++number) {
    Chunk& chunk = *chunks_[(number - first_) / chunk_calls];
    if (chunk.calls[number % chunk_calls].partition == partition) chunk.traces[number % chunk_calls] = 0;
  }
}

}  // namespace weir::tools::diagnose
