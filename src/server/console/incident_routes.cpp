#include <ranges>

#include "record/json_reader.hpp"
#include "server/console/routes.hpp"
#include "state/incidents.hpp"

namespace weir::server {
namespace {

Result<Figures> summary_of(std::string_view document) {
  Arena arena;
  const Value incident = WEIR_TRY(parse_json(document, arena));
  std::vector<Figures> causes;
  for (const Value cause : incident.get("causes", arena).elements(arena))
    causes.push_back(members_of(cause, {"service", "host", "kind"}, arena));
  return members_of(incident, {"id", "name", "state", "since", "until", "calls", "failed_traces"}, arena)
      .add("causes", causes);
}

Answer list(state::Store& store, const Request& request) {
  const int64_t offset = WEIR_TRY(request.number("offset"));
  const std::vector<std::string> all = WEIR_TRY(state::find_incidents(store, {}));
  std::vector<Figures> page;
  for (const std::string& document :
       all | std::views::reverse | std::views::drop(offset) | std::views::take(page_size))
    page.push_back(WEIR_TRY(summary_of(document)));
  return ok(Figures().add("total", all.size()).add("incidents", page));
}

Answer one(state::Store& store, const Request& request) {
  const std::vector<std::string> found = WEIR_TRY(state::find_incidents(store, {.id = request.name}));
  return found.empty() ? not_found("incident", request.name) : http::Reply{.body = found.front()};
}

}  // namespace

Routes incident_routes(state::Store& store) {
  return {{"GET", "/api/incidents", std::bind_front(list, std::ref(store))},
          {"GET", "/api/incidents/*", std::bind_front(one, std::ref(store))}};
}

}  // namespace weir::server
