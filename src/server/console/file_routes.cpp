#include "server/console/routes.hpp"
#include "state/file_reports.hpp"

namespace weir::server {
namespace {

Answer list(state::Store& store, const Request& request) {
  const state::FileReportQuery query{request.text("search"), request.text("customer"), request.text("code"),
                                     WEIR_TRY(request.number("offset")), page_size};
  const state::FileReportPage page = WEIR_TRY(state::find_file_reports(store, query));
  std::vector<Figures> codes;
  for (const auto& [code, files] : page.codes) codes.emplace_back().add("code", code).add("files", files);
  return ok(
      Figures().add("total", page.total).add("codes", codes).add_json("files", json_list(page.documents)));
}

Answer one(state::Store& store, const Request& request) {
  const std::optional<std::string> document = WEIR_TRY(state::find_file_report(store, request.name));
  return document ? http::Reply{.body = *document} : not_found("file report", request.name);
}

}  // namespace

Routes file_routes(state::Store& store) {
  return {{"GET", "/api/files", std::bind_front(list, std::ref(store))},
          {"GET", "/api/files/*", std::bind_front(one, std::ref(store))}};
}

}  // namespace weir::server
