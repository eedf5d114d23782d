#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "clients/http/server.hpp"
#include "metrics/registry.hpp"

namespace weir::server {

/// Serves `/metrics`, `/healthz` and `/readyz` on a thread of its own, until it is destroyed.
class Probes final : private http::Service {
 public:
  /// `address` is "host:port"; a port alone, or ":port", means loopback. `ready` is called on that thread.
  static Result<std::unique_ptr<Probes>> listen(std::string_view address, const metrics::Registry& registry,
                                                std::function<bool()> ready);

 private:
  Probes(const metrics::Registry& registry, std::function<bool()> ready,
         std::unique_ptr<http::Server> server);

  std::optional<http::Reply> screen(const http::Incoming& request) override;
  void serve(const http::Incoming& request, http::Ticket ticket) override;
  http::Reply answer(std::string_view path) const;

  const metrics::Registry& registry_;
  std::function<bool()> ready_;
  http::Server& server_;
  std::unique_ptr<http::Server> owned_server_;  // last, so that it stops first
};

}  // namespace weir::server
