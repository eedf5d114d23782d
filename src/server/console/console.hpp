#pragma once

#include <future>
#include <list>
#include <memory>

#include "server/console/api.hpp"
#include "server/console/gate.hpp"
#include "server/console/monitor.hpp"
#include "server/console/subcommand.hpp"

namespace weir::server {

struct ConsoleSettings {
  Gate gate;
  std::vector<std::string> plans;  ///< Load plans, and folders of them.
  Invocation invocation;
};

/// Serves the console and its API until it is destroyed. That also ends the load tests and replays that it
/// has started.
class Console final : private http::Service {
 public:
  /// `store` must outlive it.
  static Result<std::unique_ptr<Console>> listen(ConsoleSettings settings, state::Store& store);

  ~Console();

 private:
  Console(Gate gate, state::Store& store) : gate_(std::move(gate)), monitor_(store) {}

  std::optional<http::Reply> screen(const http::Incoming& request) override { return gate_.screen(request); }
  void serve(const http::Incoming& request, http::Ticket ticket) override;
  std::optional<http::Reply> dispatch(const http::Incoming& request, http::Ticket ticket);

  const Gate gate_;
  Monitor monitor_;
  Routes routes_;
  std::unique_ptr<http::Server> server_;
  // The server's thread's.
  std::list<std::future<void>> under_way_;
  bool closing_ = false;
};

}  // namespace weir::server
