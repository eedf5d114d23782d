#include <algorithm>
#include <ranges>

#include "record/json_reader.hpp"
#include "server/console/routes.hpp"
#include "state/load_samples.hpp"
#include "state/mirror_jobs.hpp"
#include "state/runs.hpp"
#include "verdict/report.hpp"

namespace weir::server {
namespace {

using state::Run;

Figures figures_of(const Run& run, std::span<const state::MirrorJob> jobs = {}) {
  Figures figures;
  figures.add("id", run.id).add("kind", run.kind).add("state", name_of(run.state));
  figures.add("reason", run.reason).add("opened_ms", run.opened_ms);
  const auto job = std::ranges::find(jobs, run.id, &state::MirrorJob::run);
  if (job != jobs.end() && job->events)
    figures.add("progress", Figures().add("done", job->done).add("events", *job->events));
  return figures;
}

// A mirror job that is resumed still has the report of its last attempt.
Result<std::optional<verdict::Rendering>> report_of(state::Store& store, const Run& run) {
  if (run.state == Run::State::open) return std::nullopt;
  return verdict::find_report(store, run.id);
}

Answer status(state::Store& store, const Request& /*request*/) {
  std::vector<Figures> open;
  for (const Run& run : WEIR_TRY(state::open_runs(store))) open.push_back(figures_of(run));
  return ok(Figures().add("store", store.name()).add("open_runs", open));
}

Answer list(state::Store& store, const Request& request) {
  const std::string kind = request.text("kind");
  std::vector<Run> runs = WEIR_TRY(state::all_runs(store));
  std::erase_if(runs, [&](const Run& run) { return !kind.empty() && run.kind != kind; });
  const int64_t offset = WEIR_TRY(request.number("offset"));
  const std::vector<state::MirrorJob> jobs = WEIR_TRY(state::mirror_jobs(store));
  std::vector<Figures> page;
  for (const Run& run : runs | std::views::reverse | std::views::drop(offset) | std::views::take(page_size)) {
    Figures& entry = page.emplace_back(figures_of(run, jobs));
    const auto report = WEIR_TRY(report_of(store, run));
    if (!report) continue;
    Arena arena;
    entry.add("summary", members_of(WEIR_TRY(parse_json(report->json, arena)),
                                    {"name", "verdict", "sent", "rate", "errors", "send_latency_ms",
                                     "compared", "changed", "missing", "extra"},
                                    arena));
  }
  return ok(Figures().add("total", runs.size()).add("runs", page));
}

Answer one(state::Store& store, const Request& request) {
  const std::optional<Run> run = WEIR_TRY(state::find_run(store, request.name));
  if (!run) return not_found("run", request.name);
  Figures figures = figures_of(*run, WEIR_TRY(state::mirror_jobs(store)));
  if (const auto report = WEIR_TRY(report_of(store, *run))) figures.add_json("report", report->json);
  return ok(figures.add_json("samples", json_list(WEIR_TRY(state::load_samples(store, run->id)))));
}

// With no name, every run that is open.
Answer kill(state::Store& store, const Request& request) {
  std::vector<std::string> killed;
  for (const Run& run : WEIR_TRY(state::open_runs(store))) {
    if (!request.name.empty() && run.id != request.name) continue;
    if (WEIR_TRY(state::end_run(store, run.id, Run::State::killed, "from the console")))
      killed.push_back(run.id);
  }
  if (killed.empty() && !request.name.empty()) return not_found("open run", request.name);
  return ok(Figures().add("killed", killed));
}

}  // namespace

Routes run_routes(state::Store& store) {
  return {{"GET", "/api/status", std::bind_front(status, std::ref(store)), true},
          {"GET", "/api/runs", std::bind_front(list, std::ref(store))},
          {"GET", "/api/runs/*", std::bind_front(one, std::ref(store))},
          {"POST", "/api/runs/*/kill", std::bind_front(kill, std::ref(store)), true},
          {"POST", "/api/kill", std::bind_front(kill, std::ref(store)), true}};
}

}  // namespace weir::server
