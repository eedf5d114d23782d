#pragma once

#include <latch>
#include <mutex>

#include "base/secret.hpp"
#include "clients/http/server.hpp"
#include "record/source.hpp"

namespace weir::connectors {

/// A request enters the pipeline whole, and each event costs memory however short it is.
inline constexpr size_t max_events_in_a_request = 500'000;

/// Ties a server to the life of a source. Make it the source's last member, so that the server's thread stops
/// first.
class Listening {
 public:
  explicit Listening(std::unique_ptr<http::Server> server) : server_(*server), owned_(std::move(server)) {}
  ~Listening() { close(); }

  /// Serves until `stop`. Then `last_task` runs on the server's thread, and the inlet is taken away.
  void run(http::Service& service, Inlet& inlet, const std::stop_token& stop, FunctionRef<void()> last_task);
  void close();

  /// `answer` runs on the server's thread, unless that has been closed by then.
  Ack acknowledgement(Ack::Listener answer);

  /// For the server's thread. Null once the pipeline is draining.
  Inlet* inlet() const { return inlet_; }
  http::Server& server() const { return server_; }

 private:
  // An acknowledgement can outlive the listener, if a drain runs out of time.
  struct Gate {
    std::mutex mutex;
    bool shut = false;
  };

  std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();
  Inlet* inlet_ = nullptr;
  std::latch detached_{1};
  http::Server& server_;  // still good while `owned_` is being destroyed
  std::unique_ptr<http::Server> owned_;
};

/// A 401, unless `token` is empty or the request bears it.
std::optional<http::Reply> demand_token(const http::Incoming& request, const Secret& token);

}  // namespace weir::connectors
