#include <algorithm>
#include <ranges>

#include "flags/changes.hpp"
#include "flags/meter.hpp"
#include "server/console/routes.hpp"

namespace weir::server {
namespace {

Figures figures_of(const flags::Revision& revision) {
  Figures figures;
  figures.add("version", revision.version)
      .add("previous", revision.previous)
      .add("time_ms", revision.time_ms);
  return figures.add("reason", revision.reason).add_json("definition", revision.definition);
}

// Production's, from the processes that are running; or if none of those has the flag, from the last that
// had.
Result<std::vector<Figures>> measure_variants(state::Store& store, const std::string& flag) {
  std::map<std::string, metrics::Snapshot> by_variant;
  const auto take = [&](const state::Process& process) {
    for (const metrics::Sample& sample : process.metrics) {
      const auto variant = sample.labels.find("variant");
      if (variant != sample.labels.end() &&
          std::ranges::includes(sample.labels, metrics::Labels{{"flag", flag}, {"lane", "production"}}))
        by_variant[variant->second].push_back(sample);
    }
  };
  for (const state::Process& process : WEIR_TRY(state::live_processes(store))) take(process);
  for (const state::Process& process : WEIR_TRY(state::ended_processes(store))) {
    if (by_variant.empty()) take(process);
  }

  std::vector<Figures> variants;
  for (const auto& [name, samples] : by_variant) {
    metrics::Distribution latency;
    for (const metrics::Sample& sample : samples) {
      if (const auto* times = std::get_if<metrics::Distribution>(&sample.value)) latency.merge(*times);
    }
    Figures& entry = variants.emplace_back();
    entry.add("name", name).add("records", metrics::total(samples, flags::records_metric.name, {}));
    entry.add("errors", metrics::total(samples, flags::errors_metric.name, {}));
    entry.add("latency_ms", verdict::latency_figures(latency));
  }
  return variants;
}

Answer list(state::Store& store, const Request& /*request*/) {
  const auto storage = flags::storage_in(store);
  const auto known = WEIR_TRY(storage->load());
  std::vector<Figures> all;
  for (const std::string_view name : known->all() | std::views::keys) {
    const flags::History history = WEIR_TRY(storage->history(std::string(name)));
    all.emplace_back().add("name", name).add("current", figures_of(history.at(history.size() - 1)));
  }
  return ok(Figures().add("flags", all));
}

Answer one(state::Store& store, const Request& request) {
  std::vector<Figures> history;
  for (const flags::Revision& revision : WEIR_TRY(flags::storage_in(store)->history(request.name)))
    history.push_back(figures_of(revision));
  if (history.empty()) return not_found("flag", request.name);
  const std::vector<Figures> variants = WEIR_TRY(measure_variants(store, request.name));
  return ok(Figures().add("name", request.name).add("history", history).add("variants", variants));
}

// It names the version to leave, so that a second click, or a second person, does not go back twice.
Answer roll_back(state::Store& store, const Request& request) {
  const int64_t seen = WEIR_TRY(request.number("version"));
  if (seen == 0) return config_error("give the flag's current version, as in {{\"version\": 3}}");
  int refusal = 0;
  const auto revision = flags::storage_in(store)->change(
      request.name, [&](const flags::History& history) -> Result<flags::Revision> {
        Result<flags::Revision> next = flags::rollback(history, "rolled back from the console");
        if (std::ssize(history) != seen)
          next = fatal("it is at version {} now, not {}", history.size(), seen);
        if (!next) refusal = history.empty() ? 404 : 409;
        return next;
      });
  if (refusal == 404) return not_found("flag", request.name);
  if (refusal != 0) return http::Reply::error(refusal, revision.error().message);
  return ok(figures_of(WEIR_TRY(revision)));
}

}  // namespace

Routes flag_routes(state::Store& store) {
  return {{"GET", "/api/flags", std::bind_front(list, std::ref(store))},
          {"GET", "/api/flags/*", std::bind_front(one, std::ref(store))},
          {"POST", "/api/flags/*/rollback", std::bind_front(roll_back, std::ref(store))}};
}

}  // namespace weir::server
