#include <charconv>

#include "clients/http/uri.hpp"
#include "config/endpoint.hpp"
#include "connectors/http/remote.hpp"
#include "record/json_reader.hpp"
#include "verdict/gauges.hpp"

namespace weir::verdict {
namespace {

Value member(Value object, std::string_view name, Arena& arena) {
  return object.is(Kind::object) ? object.get(name, arena) : Value();
}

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
  const Value data = member(WEIR_TRY(parse_json(answer, arena)), "data", arena);
  const Value result = member(data, "result", arena);
  std::vector<double> values;
  if (!result.is(Kind::array)) return values;
  add_point(result, values, arena);
  for (const Value series : result.elements(arena)) add_point(member(series, "value", arena), values, arena);
  return values;
}

class PrometheusGauge final : public Gauge {
 public:
  PrometheusGauge(Guard guard, const config::Url& url, const http::ClientSettings& settings)
      : guard_(std::move(guard)), server_(url.shown), target_(http::target_of(url.shown)), client_(settings) {
    if (target_.ends_with('/')) target_.pop_back();
    target_ += "/api/v1/query?query=" + http::percent_encode(guard_.query);
  }

  Result<std::optional<std::string>> read(const std::stop_token& cancel) override {
    const auto response = client_.send({.target = target_}, cancel);
    if (!response) return within(server_, response.error());
    if (!connectors::is_success((*response)->status))
      return fatal("{} {}", server_, connectors::describe(**response));
    const auto values = values_in((*response)->body.view());
    if (!values) return within(server_, values.error());
    if (values->empty()) {
      return fatal("{} has no value for {}; if that is healthy, add \"or vector(0)\"", server_, guard_.query);
    }
    for (const double value : *values) {
      if (guard_.above && value > *guard_.above)
        return fmt::format("{} is {}, which is above {}", guard_.query, value, *guard_.above);
      if (guard_.below && value < *guard_.below)
        return fmt::format("{} is {}, which is below {}", guard_.query, value, *guard_.below);
    }
    return std::nullopt;
  }

 private:
  const Guard guard_;
  const std::string server_;
  std::string target_;
  http::Client client_;
};

}  // namespace

Status prepare_prometheus_gauge(Guard& guard, const config::Node& endpoint, config::Scope& scope) {
  config::EndpointSpec server;
  server.url = WEIR_TRY(config::endpoint_url(endpoint));
  if (!server.url.scheme.starts_with("http")) return endpoint.error("expected an http:// or https:// URL");
  if (guard.query.empty() || (!guard.above && !guard.below))
    return endpoint.error("a guard on Prometheus needs a query, and a limit: above or below");
  connectors::RemoteOptions remote{.timeout = std::chrono::seconds(5)};
  config::Options options;
  remote.declare(options);
  WEIR_TRY(config::configure_endpoint(server, options, endpoint, scope, "a Prometheus server"));
  const http::ClientSettings settings = WEIR_TRY(remote.settings_for(server.url));
  guard.open = [guard, url = server.url, settings](state::Store&) {
    return std::make_unique<PrometheusGauge>(guard, url, settings);
  };
  return {};
}

}  // namespace weir::verdict
