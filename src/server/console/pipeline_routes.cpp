#include <algorithm>

#include "record/json_reader.hpp"
#include "server/console/routes.hpp"
#include "state/dead_letter_counts.hpp"
#include "state/runs.hpp"

namespace weir::server {
namespace {

Figures figures_of(const Flow& flow) {
  Figures figures;
  figures.add("records", flow.records).add("filtered", flow.filtered).add("errors", flow.errors);
  figures.add("lag", flow.lag).add("rate", flow.rate).add("error_rate", flow.error_rate);
  return figures.add("latency_ms", verdict::latency_figures(flow.latency));
}

Figures figures_of(const std::string& run, const LaneFlows& lane) {
  std::vector<Figures> components;
  for (const auto& [name, flow] : lane)
    components.emplace_back().add("name", name).add("flow", figures_of(flow));
  return Figures().add("run", run).add("flow", figures_of(whole_of(lane))).add("components", components);
}

Result<Figures> figures_of(const std::string& name, const PipelineView& view, int64_t dead_letters) {
  std::vector<Figures> processes;
  processes.reserve(view.places.size());
  for (const auto& [host, pid] : view.places) processes.emplace_back().add("host", host).add("pid", pid);
  std::vector<Figures> lanes;
  lanes.reserve(view.lanes.size());
  for (const auto& [run, lane] : view.lanes) lanes.push_back(figures_of(run, lane));
  Arena arena;
  const Value outline =
      WEIR_TRY(parse_json(view.outline.empty() ? R"({"components":[]})" : view.outline, arena));
  Figures figures;
  figures.add("name", name).append(members_of(outline, {"file", "components"}, arena));
  return figures.add("processes", processes).add("lanes", lanes).add("dead_letters", dead_letters);
}

Answer list(state::Store& store, Monitor& monitor) {
  auto pipelines = WEIR_TRY(monitor.pipelines());
  // A process keeps a lane's metrics for a while after its run.
  const std::vector<state::Run> open = WEIR_TRY(state::open_runs(store));
  for (auto& [name, view] : pipelines) {
    std::erase_if(view.lanes, [&](const auto& lane) {
      return !lane.first.empty() && !std::ranges::contains(open, lane.first, &state::Run::id);
    });
  }
  state::Counts letters = WEIR_TRY(state::dead_letters_by_pipeline(store));
  for (const auto& [name, count] : letters) pipelines.try_emplace(name);  // its letters outlast its process
  std::vector<Figures> all;
  all.reserve(pipelines.size());
  for (const auto& [name, view] : pipelines) all.push_back(WEIR_TRY(figures_of(name, view, letters[name])));
  return ok(Figures().add("pipelines", all));
}

Answer history(Monitor& monitor, const Request& request) {
  std::vector<Figures> all;
  for (const Monitor::Moment& moment : monitor.history(request.name, request.text("run"))) {
    Figures& entry = all.emplace_back();
    entry.add("time_ms", moment.time_ms).add("rate", moment.rate).add("error_rate", moment.error_rate);
    entry.add("lag", moment.lag).add("p99_ms", moment.p99_ms);
  }
  return ok(Figures().add("moments", all));
}

}  // namespace

Routes pipeline_routes(state::Store& store, Monitor& monitor) {
  return {{"GET", "/api/pipelines", [&](const Request&) { return list(store, monitor); }},
          {"GET", "/api/pipelines/*/history", std::bind_front(history, std::ref(monitor))}};
}

}  // namespace weir::server
