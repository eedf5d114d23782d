#include "tools/diagnose/chosen_traces.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir::tools::diagnose {
namespace {

constexpr size_t first_sample = 4096;
constexpr uint32_t lessons_of_a_new_site = 32;
constexpr size_t most_spans = 200'000;  // of one trace
constexpr size_t most_id_bytes = 128;
constexpr size_t typical_trace_bytes = 1024;
constexpr size_t held_call_bytes = sizeof(uint64_t) + sizeof(Call);

}  // namespace

// Log lines are compared only in the sample, so with logs it is larger.
ChosenTraces::ChosenTraces(const Settings& settings)
    : shares_(settings.shares()),
      steady_sample_(settings.logs.empty() || settings.is_live() ? 256 : 4 * first_sample),
      sample_size_(std::max(steady_sample_, first_sample)) {}

void ChosenTraces::choose_among(const Calls& calls, size_t site_count,
                                FunctionRef<void(const Call&)> on_failed) {
  thresholds_.resize(site_count);
  for (size_t i = 0; i < calls.calls.size(); ++i) {
    const Call& call = calls.calls[i];
    const uint64_t trace = calls.traces[i];
    if (call.failed || call.duration_us >= thresholds_[call.site].limit_us || in_sample(trace, sample_shift_))
        [[unlikely]] {
      if (choose(trace, calls.trace_texts[i], call)) on_failed(call);
    }
  }
}

// Returns whether this is the trace's first failure.
bool ChosenTraces::choose(uint64_t key, std::string_view id, const Call& call) {
  // A site that is seldom called would never be learned from the sample alone.
  Threshold& threshold = thresholds_[call.site];
  const bool is_lesson = threshold.lessons < lessons_of_a_new_site && !call.failed;
  if (is_lesson && ++threshold.lessons == lessons_of_a_new_site) threshold.limit_us = UINT32_MAX;

  const auto found = by_key_.find(key);
  Trace* trace = found == by_key_.end() ? nullptr : found->second;
  if (trace == nullptr) {
    if (has_failed(key)) return false;  // it has been counted and retired
    const bool sampled = in_sample(key, sample_shift_);
    trace = by_key_[key] =
        &traces_.emplace_back(key, abbreviate(id, most_id_bytes), call.partition, sampled || is_lesson);
    ++unjoined_;
    if (sampled) count_sampled();
  }
  return call.failed && !std::exchange(trace->failed, true) && note_failure(key, call.partition);
}

void ChosenTraces::count_sampled() {
  if (++sampled_ < sample_size_ || sample_shift_ == 32) return;
  ++sample_shift_;
  sampled_ /= 2;
}

bool ChosenTraces::note_failure(uint64_t trace, PartitionId partition) {
  constexpr size_t bytes_per_id = 32;
  if (failed_[0].size() >= shares_.failed_ids / 2 / bytes_per_id) {
    std::swap(failed_[0], failed_[1]);
    failed_[0].clear();
  }
  return failed_[0].emplace(trace, partition).second;
}

void ChosenTraces::learn_limits(Timings& timings) {
  for (size_t site = 0; site < thresholds_.size(); ++site) {
    if (thresholds_[site].lessons < lessons_of_a_new_site) continue;
    if (const auto usual = timings.usual(Measure::total, site)) thresholds_[site].limit_us = usual->limit_us;
  }
}

bool ChosenTraces::is_join_due(const Horizon& horizon) const {
  return (horizon.end_number() - joined_up_to_) * held_call_bytes >= shares_.calls / 6 ||
         unjoined_ * typical_trace_bytes >= shares_.traces / 3;
}

void ChosenTraces::join(const Horizon& horizon, Instant now) {
  TraceFilter all(traces_.size());
  TraceFilter unjoined(unjoined_);
  for (const Trace& trace : traces_) {
    all.add(trace.key);
    if (!trace.joined) unjoined.add(trace.key);
  }
  size_t room = shares_.traces / sizeof(Span);
  const auto give = [&](uint64_t key, uint64_t number, const Span& span) {
    const auto found = by_key_.find(key);
    if (found == by_key_.end() || (found->second->joined && number < joined_up_to_)) return;
    Trace& trace = *found->second;
    if (room == 0 || trace.spans.size() == most_spans) {
      cut_short_ = true;
      return;
    }
    --room;
    if (trace.spans.empty()) trace.spans.reserve(8);
    trace.spans.push_back(span);
    trace.start_us = std::min(trace.start_us, span.call.start_us);
    trace.last_number = std::max(trace.last_number, number);
    trace.changed = now;
    trace.judged = Ripeness::unseen;
  };
  horizon.scan(joined_up_to_, horizon.end_number(), all, give);
  if (unjoined_ > 0) horizon.scan(0, joined_up_to_, unjoined, give);

  for (auto trace = traces_.rbegin(); trace != traces_.rend() && !trace->joined; ++trace)
    trace->joined = true;
  joined_up_to_ = horizon.end_number();
  unjoined_ = 0;
  sample_size_ = steady_sample_;
  if (std::exchange(sampled_, 0) < sample_size_ / 4 && sample_shift_ > 0) --sample_shift_;
}

void ChosenTraces::retire(const Horizon& horizon, FunctionRef<void(Trace&)> last_look) {
  size_t bytes = 0;
  for (const Trace& trace : traces_) bytes += trace.bytes();
  while (!traces_.empty() &&
         (bytes > shares_.traces / 2 || traces_.front().last_number < horizon.first_number())) {
    Trace& trace = traces_.front();
    bytes -= trace.bytes();
    last_look(trace);
    by_key_.erase(trace.key);
    traces_.pop_front();
  }
}

void ChosenTraces::forget(PartitionId partition) {
  for (auto& ids : failed_) erase_if(ids, [&](const auto& entry) { return entry.second == partition; });
  std::erase_if(traces_, [&](const Trace& trace) { return trace.partition == partition; });
  by_key_.clear();
  for (Trace& trace : traces_) by_key_[trace.key] = &trace;
}

}  // namespace weir::tools::diagnose
