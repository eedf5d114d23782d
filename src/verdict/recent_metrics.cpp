#include "verdict/recent_metrics.hpp"

#include <algorithm>

#include "pipeline/meter.hpp"
#include "state/processes.hpp"

namespace weir::verdict {
namespace {

void take_away(uint64_t& count, uint64_t earlier) { count -= std::min(count, earlier); }
using verdict::take_away;
void take_away(int64_t& /*gauge*/, int64_t /*earlier*/) {}

void take_away(metrics::Sample& sample, const metrics::Snapshot& earlier) {
  const auto identity = [](const metrics::Sample& one) { return std::tie(one.name, one.labels); };
  const auto same = std::ranges::lower_bound(earlier, identity(sample), {}, identity);
  if (same == earlier.end() || identity(*same) != identity(sample) ||
      same->value.index() != sample.value.index())
    return;
  std::visit([&]<class T>(T& value) { take_away(value, std::get<T>(same->value)); }, sample.value);
}

}  // namespace

void take_away(metrics::Distribution& distribution, const metrics::Distribution& earlier) {
  for (const auto& [bound, count] : earlier.counts) take_away(distribution.counts[bound], count);
  std::erase_if(distribution.counts, [](const auto& bucket) { return bucket.second == 0; });
  distribution.sum_seconds -= earlier.sum_seconds;
}

Result<ProcessMetrics> read_metrics(state::Store& store, const metrics::Labels& labels) {
  ProcessMetrics found;
  for (state::Process& process : WEIR_TRY(state::live_processes(store))) {
    for (metrics::Sample& sample : process.metrics) {
      if (std::ranges::includes(sample.labels, labels)) found[process.id].push_back(std::move(sample));
    }
  }
  return found;
}

metrics::Snapshot metrics_between(const ProcessMetrics& earlier, const ProcessMetrics& later) {
  metrics::Snapshot all;
  for (auto [process, snapshot] : later) {
    if (const auto before = earlier.find(process); before != earlier.end()) {
      for (metrics::Sample& sample : snapshot) take_away(sample, before->second);
    }
    metrics::merge(all, snapshot);
  }
  return all;
}

Outcomes outcomes_in(const metrics::Snapshot& snapshot) {
  const auto records = [&](std::string_view outcome) {
    return metrics::total(snapshot, pipeline::records_metric.name, {{"outcome", std::string(outcome)}});
  };
  return {records(pipeline::outcome::received), metrics::total(snapshot, errors_metric.name, {}) +
                                                    records(pipeline::outcome::dead_lettered) +
                                                    records(pipeline::outcome::returned)};
}

}  // namespace weir::verdict
