#include "server/probes.hpp"

#include "metrics/prometheus.hpp"

namespace weir::server {

Result<std::unique_ptr<Probes>> Probes::listen(std::string_view address, const metrics::Registry& registry,
                                               std::function<bool()> ready) {
  const net::Address parsed = WEIR_TRY(net::Address::parse(address));
  auto server =
      WEIR_TRY(http::Server::listen({.address = parsed, .max_body_bytes = 0, .max_connections = 256}));
  return std::unique_ptr<Probes>(new Probes(registry, std::move(ready), std::move(server)));
}

Probes::Probes(const metrics::Registry& registry, std::function<bool()> ready,
               std::unique_ptr<http::Server> server)
    : registry_(registry), ready_(std::move(ready)), server_(*server), owned_server_(std::move(server)) {
  server_.start(*this);
}

std::optional<http::Reply> Probes::screen(const http::Incoming& request) {
  if (request.method == "GET" || request.method == "HEAD") return std::nullopt;
  return http::Reply::error(405, "use GET", {"Allow", "GET, HEAD"});
}

void Probes::serve(const http::Incoming& request, http::Ticket ticket) {
  server_.reply(ticket, answer(http::path_of(request)));
}

http::Reply Probes::answer(std::string_view path) const {
  if (path == "/metrics") {
    return {.body = metrics::to_prometheus(registry_.snapshot()),
            .content_type = metrics::prometheus_content_type};
  }
  if (path != "/healthz" && path != "/readyz")
    return http::Reply::error(404, "there are /metrics, /healthz and /readyz");
  if (path == "/readyz" && !ready_()) return http::Reply::error(503, "not every pipeline is ready");
  return {.body = "ok\n", .content_type = "text/plain"};
}

}  // namespace weir::server
