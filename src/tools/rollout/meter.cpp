#include "tools/rollout/meter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "flags/meter.hpp"
#include "pipeline/meter.hpp"
#include "verdict/recent_metrics.hpp"

namespace weir::tools::rollout {
namespace {

// That of the slowest sink, which the others must not hide.
std::optional<Duration> worst_p99(const metrics::Snapshot& snapshot, metrics::Name name) {
  std::optional<Duration> worst;
  for (const metrics::Sample& sample : snapshot) {
    const auto* latency = std::get_if<metrics::Distribution>(&sample.value);
    if (latency != nullptr && sample.name == name.name && latency->count() > 0)
      worst = std::max(worst, std::optional(latency->percentile(0.99)));
  }
  return worst;
}

// From the snapshots that weir's processes leave in the state store. Each reading adds to the total, so
// that what a process did still counts when it has gone.
class WeirMeter final : public Meter {
 public:
  WeirMeter(const Side& side, std::string flag, state::Store& store)
      : side_(side), flag_(std::move(flag)), store_(store) {}

  Result<Showing> read(const std::stop_token&) override {
    const bool at_step = side_.pipeline.empty();
    const metrics::Labels labels{{"lane", "production"},
                                 {at_step ? "flag" : "pipeline", at_step ? flag_ : side_.pipeline}};
    const verdict::ProcessMetrics now = WEIR_TRY(verdict::read_metrics(store_, labels));
    if (now.empty()) {
      return unavailable("no process that shares {} runs {}", store_.name(),
                         at_step ? "a step with the flag " + flag_ : "the pipeline " + side_.pipeline);
    }
    if (!last_.empty()) metrics::merge(total_, verdict::metrics_between(last_, now));
    for (const auto& [process, snapshot] : now) last_[process] = snapshot;
    return at_step ? of_steps() : of_pipeline();
  }

  void restart() override { total_.clear(); }

 private:
  Showing of_steps() {
    std::erase_if(total_, [&](const metrics::Sample& sample) {
      return !std::ranges::includes(sample.labels, metrics::Labels{{"variant", side_.variant}});
    });
    return {metrics::total(total_, flags::records_metric.name, {}),
            metrics::total(total_, flags::errors_metric.name, {}), worst_p99(total_, flags::latency_metric)};
  }

  Showing of_pipeline() const {
    const verdict::Outcomes outcomes = verdict::outcomes_in(total_);
    return {outcomes.received, outcomes.errors, worst_p99(total_, pipeline::latency_metric),
            static_cast<double>(metrics::total(total_, pipeline::cpu_metric.name, {})) / 1e9};
  }

  const Side& side_;
  const std::string flag_;
  state::Store& store_;
  verdict::ProcessMetrics last_;
  metrics::Snapshot total_;
};

class PrometheusMeter final : public Meter {
 public:
  PrometheusMeter(const verdict::Prometheus::Server& server, const Queries& queries)
      : prometheus_(server), queries_(queries) {}

  Result<Showing> read(const std::stop_token& cancel) override {
    Showing showing;
    showing.records = std::llround(WEIR_TRY(gain(queries_.records, records_, cancel)));
    showing.errors = std::llround(WEIR_TRY(gain(queries_.errors, errors_, cancel)));
    if (!queries_.cpu.empty()) showing.cpu_seconds = WEIR_TRY(gain(queries_.cpu, cpu_, cancel));
    if (queries_.p99.empty()) return showing;
    // A quantile of no samples is NaN.
    for (const double seconds : WEIR_TRY(prometheus_.ask(queries_.p99, cancel))) {
      if (!(seconds >= 0)) continue;
      const auto p99 = std::chrono::round<Duration>(std::chrono::duration<double>(std::min(seconds, 1e6)));
      showing.p99 = std::max(showing.p99, std::optional(p99));
    }
    return showing;
  }

  void restart() override { records_.gained = errors_.gained = cpu_.gained = 0; }

 private:
  struct Counter {
    std::optional<double> last;
    double gained = 0;
  };

  // A counter falls when a process restarts, which is no loss.
  Result<double> gain(const std::string& query, Counter& counter, const std::stop_token& cancel) {
    const std::vector<double> series = WEIR_TRY(prometheus_.ask(query, cancel));
    const double now = std::accumulate(series.begin(), series.end(), 0.0);
    if (!std::isfinite(now)) return fatal("{} is {}, and so no counter", query, now);
    counter.gained += std::max(0.0, now - counter.last.value_or(now));
    counter.last = now;
    return counter.gained;
  }

  verdict::Prometheus prometheus_;
  const Queries& queries_;
  Counter records_;
  Counter errors_;
  Counter cpu_;
};

}  // namespace

double Showing::error_share() const {
  return errors == 0 ? 0 : static_cast<double>(errors) / static_cast<double>(std::max(errors, records));
}

std::optional<double> Showing::cpu_seconds_per_record() const {
  if (!cpu_seconds || records == 0) return std::nullopt;
  return *cpu_seconds / static_cast<double>(records);
}

std::unique_ptr<Meter> Meter::of(const Side& side, const std::string& flag, state::Store& store) {
  if (side.server && side.queries) return std::make_unique<PrometheusMeter>(*side.server, *side.queries);
  return std::make_unique<WeirMeter>(side, flag, store);
}

}  // namespace weir::tools::rollout
