#include <algorithm>

#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "server/console/routes.hpp"
#include "state/runs.hpp"
#include "state/taps.hpp"

namespace weir::server {
namespace {

constexpr int64_t records_a_second = 10;
constexpr std::string_view id_prefix = "console-";

Answer open(state::Store& store, const Request& request) {
  const auto runs_it = [&](const state::Process& process) {
    return std::ranges::contains(process.info.pipelines, request.name);
  };
  if (std::ranges::none_of(WEIR_TRY(state::live_processes(store)), runs_it))
    return not_found("running pipeline", request.name);
  const state::Tap tap{state::new_run_id(fmt::format("{}{}", id_prefix, getpid())), request.name,
                       request.text("component"), request.text("run"), records_a_second};
  WEIR_TRY(state::save_tap(store, tap));
  return ok(Figures().add("tap", tap.id), 201);
}

// The body goes as text, so that it can be cut short, and no browser rounds its numbers.
Result<Figures> shown(std::string_view json) {
  Arena arena;
  const Value record = WEIR_TRY(parse_json(json, arena));
  Figures figures = members_of(record, {"origin", "key", "headers"}, arena);
  if (const Value body = record.get("body", arena); body.present())
    figures.add("body", shortened(to_json(body)));
  return figures;
}

// Those of `weir tap` are left alone.
Result<std::optional<state::Tap>> find(state::Store& store, const std::string& id) {
  for (state::Tap& tap : WEIR_TRY(state::live_taps(store))) {
    if (tap.id == id && id.starts_with(id_prefix)) return std::move(tap);
  }
  return std::nullopt;
}

Answer take(state::Store& store, const Request& request) {
  const std::optional<state::Tap> tap = WEIR_TRY(find(store, request.name));
  if (!tap) return not_found("open tap", request.name);
  WEIR_TRY(state::save_tap(store, *tap));
  std::vector<Figures> records;
  for (const auto& [kind, text] : WEIR_TRY(state::take_from_tap(store, tap->id))) {
    if (kind == state::TapMessage::Kind::error) return config_error("{}", text);
    if (kind == state::TapMessage::Kind::record) records.push_back(WEIR_TRY(shown(text)));
  }
  return ok(Figures().add("records", records));
}

Answer close(state::Store& store, const Request& request) {
  if (!WEIR_TRY(find(store, request.name))) return not_found("open tap", request.name);
  WEIR_TRY(state::remove_tap(store, request.name));
  return ok({});
}

}  // namespace

Routes tap_routes(state::Store& store) {
  return {{"POST", "/api/pipelines/*/taps", std::bind_front(open, std::ref(store))},
          {"POST", "/api/taps/*/take", std::bind_front(take, std::ref(store))},
          {"DELETE", "/api/taps/*", std::bind_front(close, std::ref(store))}};
}

}  // namespace weir::server
