#include "verdict/prometheus.hpp"

#include <charconv>

#include "clients/http/uri.hpp"
#include "config/endpoint.hpp"
#include "connectors/http/remote.hpp"
#include "formats/telemetry/records.hpp"
#include "record/json_reader.hpp"

namespace weir::verdict {
namespace {

using formats::telemetry::member_of;

// A point is a time and a number in a string.
void add_point(Value point, std::vector<double>& values, Arena& arena) {
  if (!point.is(Kind::array) || point.size(arena) != 2 || !point.element(1, arena).is(Kind::string)) return;
  std::string_view text = point.element(1, arena).text(arena);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ec == std::errc{}) values.push_back(value);
}

// The result is one point, or a list of series with a point each.
Result<std::vector<double>> values_in(std::string_view answer) {
  Arena arena;
  const Value data = member_of(WEIR_TRY(parse_json(answer, arena)), "data", arena);
  const Value result = member_of(data, "result", arena);
  std::vector<double> values;
  if (!result.is(Kind::array)) return values;
  add_point(result, values, arena);
  for (const Value series : result.elements(arena))
    add_point(member_of(series, "value", arena), values, arena);
  return values;
}

}  // namespace

Result<Prometheus::Server> Prometheus::Server::parse(const config::Node& endpoint, config::Scope& scope) {
  config::EndpointSpec server;
  server.url = WEIR_TRY(config::endpoint_url(endpoint));
  if (!server.url.scheme.starts_with("http")) return endpoint.error("expected an http:// or https:// URL");
  connectors::RemoteOptions remote{.timeout = std::chrono::seconds(5)};
  config::Options options;
  remote.declare(options);
  WEIR_TRY(config::configure_endpoint(server, options, endpoint, scope, "a Prometheus server"));
  const http::ClientSettings settings = WEIR_TRY(remote.settings_for(server.url));
  return Server{server.url.shown, settings};
}

Result<std::vector<double>> Prometheus::ask(const std::string& query, const std::stop_token& cancel) {
  std::string target = http::target_of(url_);
  if (target.ends_with('/')) target.pop_back();
  target += "/api/v1/query?query=" + http::percent_encode(query);
  const auto response = client_.send({.target = target}, cancel);
  if (!response) return within(url_, response.error());
  if (!connectors::is_success((*response)->status))
    return fatal("{} {}", url_, connectors::describe(**response));
  auto values = values_in((*response)->body.view());
  if (!values) return within(url_, values.error());
  if (values->empty())
    return fatal("{} has no value for {}; if that is healthy, add \"or vector(0)\"", url_, query);
  return values;
}

}  // namespace weir::verdict
