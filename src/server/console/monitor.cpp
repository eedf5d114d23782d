#include "server/console/monitor.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "pipeline/definition.hpp"
#include "pipeline/meter.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "verdict/recent_metrics.hpp"

namespace weir::server {
namespace {

using namespace std::chrono_literals;
using Pipelines = std::map<std::string, PipelineView>;

std::string label(const metrics::Sample& sample, std::string_view name) {
  const auto found = sample.labels.find(name);
  return found == sample.labels.end() ? "" : found->second;
}

Flow flow_in(const metrics::Sample& sample) {
  namespace outcome = pipeline::outcome;
  Flow flow;
  if (const auto* count = std::get_if<uint64_t>(&sample.value)) {
    const std::string end = sample.name == pipeline::records_metric.name ? label(sample, "outcome") : "";
    if (end == outcome::received || end == outcome::passed || end == outcome::delivered)
      flow.records = *count;
    if (end == outcome::filtered) flow.filtered = *count;
    flow.errors = verdict::outcomes_in({sample}).errors;
  } else if (const auto* level = std::get_if<int64_t>(&sample.value)) {
    if (sample.name == pipeline::lag_metric.name) flow.lag = *level;
  } else if (sample.name == pipeline::latency_metric.name) {
    flow.latency = std::get<metrics::Distribution>(sample.value);
  }
  return flow;
}

// Calls `visit` with each sample's part in a flow, and the flow that it belongs to.
void for_each_flow(const metrics::Snapshot& snapshot, Pipelines& pipelines,
                   FunctionRef<void(Flow, Flow&)> visit) {
  for (const metrics::Sample& sample : snapshot) {
    const auto pipeline = pipelines.find(label(sample, "pipeline"));
    if (pipeline == pipelines.end()) continue;
    const std::string run = label(sample, "run");
    if (run.empty() && label(sample, "lane") != "production") continue;  // test records of no open run
    visit(flow_in(sample), pipeline->second.lanes[run][label(sample, "component")]);
  }
}

void add_process(const state::Process& process, Pipelines& pipelines) {
  for (const std::string& name : process.info.pipelines) {
    PipelineView& view = pipelines[name];
    view.process = process.id;
    if (!process.ended) view.places.push_back({process.host, process.pid});
  }
  Arena arena;
  const Value outlines = parse_json(process.info.outlines, arena).value_or(Value::array({}));
  for (const Value outline : outlines.elements(arena)) {
    const auto pipeline = pipelines.find(std::string(outline.get("name", arena).text(arena)));
    if (pipeline != pipelines.end()) pipeline->second.outline = to_json(outline);
  }
  for_each_flow(process.metrics, pipelines, [](Flow part, Flow& flow) {
    part.latency = {};
    flow.merge(part);
  });
}

}  // namespace

void Flow::merge(const Flow& other) {
  records += other.records;
  filtered += other.filtered;
  errors += other.errors;
  lag += other.lag;
  rate += other.rate;
  error_rate += other.error_rate;
  latency.merge(other.latency);
}

Flow whole_of(const LaneFlows& lane) {
  Flow whole;
  for (const Flow& flow : lane | std::views::values) whole.merge(flow);
  const auto source = lane.find(std::string(pipeline::source_name));
  whole.records = source == lane.end() ? 0 : source->second.records;
  whole.rate = source == lane.end() ? 0 : source->second.rate;
  return whole;
}

Monitor::Monitor(state::Store& store)
    : store_(store), thread_([this](const std::stop_token& stop) {
        do {
          remember(running().value_or(Pipelines()));  // whoever asks hears of an outage
        } while (sleep_for(1s, stop));
      }) {}

Result<Pipelines> Monitor::running() {
  std::vector<state::Process> live = WEIR_TRY(state::live_processes(store_));
  const std::scoped_lock lock(mutex_);
  std::erase_if(followed_, [&](const auto& one) {
    return !std::ranges::contains(live, one.first, &state::Process::id);
  });
  Pipelines pipelines;
  for (state::Process& process : live) {
    auto& [last, gained, seconds] = followed_[process.id];
    if (process.renewed_ms > last.renewed_ms) {
      if (last.renewed_ms > 0) {
        gained = verdict::metrics_between({{"", last.metrics}}, {{"", process.metrics}});
        seconds = static_cast<double>(process.renewed_ms - last.renewed_ms) / 1000;
      }
      last = std::move(process);
    }
    add_process(last, pipelines);
    for (const std::string& name : last.info.pipelines) pipelines[name].has_rates |= !gained.empty();
    for_each_flow(gained, pipelines, [&](Flow part, Flow& flow) {
      flow.merge({.rate = static_cast<double>(part.records) / seconds,
                  .error_rate = static_cast<double>(part.errors) / seconds,
                  .latency = std::move(part.latency)});
    });
  }
  return pipelines;
}

Result<Pipelines> Monitor::pipelines() {
  Pipelines pipelines = WEIR_TRY(running());
  for (const state::Process& process : WEIR_TRY(state::ended_processes(store_))) {
    Pipelines stopped;
    add_process(process, stopped);
    pipelines.merge(stopped);  // takes only names that are new
  }
  return pipelines;
}

void Monitor::remember(const Pipelines& pipelines) {
  const int64_t now_ms = Clock::system().epoch_ms();
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, pipeline] : pipelines) {
    if (!pipeline.has_rates) continue;
    for (const auto& [run, lane] : pipeline.lanes) {
      const Flow whole = whole_of(lane);
      history_[{name, run}].push_back(
          {now_ms, whole.rate, whole.error_rate, whole.lag,
           whole.latency.count() == 0 ? NAN : to_seconds(whole.latency.percentile(0.99)) * 1000});
    }
  }
  for (auto& moments : history_ | std::views::values) {
    while (!moments.empty() && moments.front().time_ms < now_ms - to_milliseconds(5min)) moments.pop_front();
  }
  std::erase_if(history_, [](const auto& entry) { return entry.second.empty(); });
}

std::vector<Monitor::Moment> Monitor::history(const std::string& pipeline, const std::string& run) {
  const std::scoped_lock lock(mutex_);
  const auto found = history_.find({pipeline, run});
  return found == history_.end() ? std::vector<Moment>() : std::vector(std::from_range, found->second);
}

}  // namespace weir::server
