#include <deque>

#include "base/text.hpp"
#include "pipeline/meter.hpp"
#include "verdict/figures.hpp"
#include "verdict/gauges.hpp"
#include "verdict/recent_metrics.hpp"

namespace weir::verdict {
namespace {

/// Production's lag, latency and errors, from the snapshots that weir's processes leave in the state store.
class PipelineGauge final : public Gauge {
 public:
  PipelineGauge(Guard guard, state::Store& store)
      : guard_(std::move(guard)), store_(store), labels_(guard_.labels.begin(), guard_.labels.end()) {
    labels_["lane"] = "production";
    if (!guard_.pipeline.empty()) labels_["pipeline"] = guard_.pipeline;
  }

  Result<std::optional<std::string>> read(const std::stop_token& cancel) override {
    const Instant now = Clock::system().now();
    history_.emplace_back(now, WEIR_TRY(read_present(cancel)));
    while (history_.size() > 2 && now - history_[1].first >= guard_.window) history_.pop_front();
    return judge(metrics_between(history_.front().second, history_.back().second))
        .transform([&](const std::string& breach) {
          return fmt::format("{} {}", guard_.pipeline.empty() ? "production" : guard_.pipeline, breach);
        });
  }

 private:
  // A pipeline that has just started is in its process's next snapshot.
  Result<ProcessMetrics> read_present(const std::stop_token& cancel) const {
    for (int tries = 0; tries < 12; ++tries) {
      ProcessMetrics found = WEIR_TRY(read_metrics(store_, labels_));
      if (!found.empty()) return found;
      if (!sleep_for(std::chrono::milliseconds(250), cancel)) break;
    }
    return fatal("no process that shares {} runs {}", store_.name(),
                 guard_.pipeline.empty() ? "a pipeline" : "the pipeline " + guard_.pipeline);
  }

  std::optional<std::string> judge(const metrics::Snapshot& recent) const {
    int64_t lag = 0;
    Duration p99{};  // of the slowest sink, which the others must not hide
    for (const metrics::Sample& sample : recent) {
      if (const auto* waiting = std::get_if<int64_t>(&sample.value);
          waiting != nullptr && sample.name == pipeline::lag_metric.name) {
        lag += *waiting;
      }
      if (const auto* latency = std::get_if<metrics::Distribution>(&sample.value);
          latency != nullptr && sample.name == pipeline::latency_metric.name) {
        p99 = std::max(p99, latency->percentile(0.99));
      }
    }
    if (guard_.lag && std::cmp_greater(lag, *guard_.lag))
      return fmt::format("has a lag of {}; the limit is {}", counted(lag, "record"), *guard_.lag);
    if (guard_.p99 && p99 > *guard_.p99)
      return fmt::format("has a p99 of {}; the limit is {}", latency_text(p99), format_duration(*guard_.p99));

    const auto [received, errors] = outcomes_in(recent);
    if (!guard_.errors || guard_.errors->allows(errors, received)) return std::nullopt;
    return fmt::format("had {} in {}; the limit is {}", counted(errors, "error"), counted(received, "record"),
                       guard_.errors->text());
  }

  const Guard guard_;
  state::Store& store_;
  metrics::Labels labels_;
  std::deque<std::pair<Instant, ProcessMetrics>> history_;
};

}  // namespace

Status prepare_pipeline_gauge(Guard& guard, const config::Node& node) {
  if (!guard.lag && !guard.p99 && !guard.errors)
    return node.error("a guard needs a limit: lag, p99 or errors");
  guard.open = [guard](state::Store& store) { return std::make_unique<PipelineGauge>(guard, store); };
  return {};
}

}  // namespace weir::verdict
