#include "verdict/gauges.hpp"
#include "verdict/prometheus.hpp"

namespace weir::verdict {
namespace {

class PrometheusGauge final : public Gauge {
 public:
  PrometheusGauge(Guard guard, const Prometheus::Server& server)
      : guard_(std::move(guard)), prometheus_(server) {}

  Result<std::optional<std::string>> read(const std::stop_token& cancel) override {
    for (const double value : WEIR_TRY(prometheus_.ask(guard_.query, cancel))) {
      if (guard_.above && value > *guard_.above)
        return fmt::format("{} is {}, which is above {}", guard_.query, value, *guard_.above);
      if (guard_.below && value < *guard_.below)
        return fmt::format("{} is {}, which is below {}", guard_.query, value, *guard_.below);
    }
    return std::nullopt;
  }

 private:
  const Guard guard_;
  Prometheus prometheus_;
};

}  // namespace

Status prepare_prometheus_gauge(Guard& guard, const config::Node& endpoint, config::Scope& scope) {
  const Prometheus::Server server = WEIR_TRY(Prometheus::Server::parse(endpoint, scope));
  if (guard.query.empty() || (!guard.above && !guard.below))
    return endpoint.error("a guard on Prometheus needs a query, and a limit: above or below");
  guard.open = [guard, server](state::Store&) { return std::make_unique<PrometheusGauge>(guard, server); };
  return {};
}

}  // namespace weir::verdict
