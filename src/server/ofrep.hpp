#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "clients/http/server.hpp"
#include "flags/live_flags.hpp"
#include "state/run_watcher.hpp"

namespace weir::server {

/// Serves flags and the kill switches of test runs over the OpenFeature Remote Evaluation Protocol, on a
/// thread of its own, until it is destroyed. A request never waits for the state store.
class Ofrep final : private http::Service {
 public:
  /// `address` is "host:port"; a port alone, or ":port", means loopback. `runs` must outlive it.
  static Result<std::unique_ptr<Ofrep>> listen(std::string_view address,
                                               std::unique_ptr<flags::Storage> storage,
                                               state::RunWatcher& runs);

 private:
  Ofrep(std::unique_ptr<flags::Storage> storage, state::RunWatcher& runs,
        std::unique_ptr<http::Server> server);

  std::optional<http::Reply> screen(const http::Incoming& request) override;
  void serve(const http::Incoming& request, http::Ticket ticket) override;
  http::Reply evaluate_one(const std::string& name, const http::Incoming& request);
  http::Reply evaluate_all(const http::Incoming& request);
  Value kill_switch(std::string_view name);

  flags::LiveFlags flags_;
  Arena arena_;  // for one request
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const state::OpenRun>, std::less<>> runs_;  // by the switch's name
  state::RunWatcher::Subscription subscription_;
  http::Server& server_;
  std::unique_ptr<http::Server> owned_server_;  // last, so that it stops first
};

}  // namespace weir::server
