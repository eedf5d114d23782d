#pragma once

#include <memory>
#include <unordered_map>

#include "clients/http/server.hpp"

namespace weir::http {

class ServerConnection;

/// What the connections of one server share.
struct ServerState {
  ServerSettings settings;
  Service* service = nullptr;     ///< Null while the server is paused.
  uint64_t last_outdated_id = 0;  ///< Connections up to this one were made under earlier settings.
  std::unordered_map<uint64_t, std::shared_ptr<ServerConnection>> connections;
  size_t arriving_bytes = 0;  ///< In all the bodies that are not yet whole.
  bool closing = false;

  /// These two are as of the last tick, which spares each request a look at the clock.
  Instant now;
  std::string date;
};

/// One sender's connection: reads a request, waits for its reply, writes that, and starts again.
class ServerConnection : public std::enable_shared_from_this<ServerConnection> {
 public:
  ServerConnection(ServerState& server, uint64_t id, std::unique_ptr<net::Socket> socket);

  void start();
  void reply(uint64_t request, const Reply& reply);
  /// Acts on a deadline that has passed, or on the server's closing or going on after a pause.
  void tick();
  void close();

 private:
  enum class Phase : uint8_t { idle, head, body, serving, writing, lingering, closed };

  void enter(Phase phase, Duration limit);
  void read();
  void advance(size_t bytes);
  void act_on(Parser::Progress progress);
  void await_body();
  void serve();
  std::optional<Reply> screen();
  void refuse(const Reply& error, bool keep_alive);
  void send(const Reply& reply, bool keep_alive);
  void linger();
  void count_arriving(size_t bytes);

  ServerState& server_;
  Ticket ticket_;
  std::unique_ptr<net::Socket> socket_;
  std::unique_ptr<Parser> parser_;
  bool over_limit_;
  Phase phase_ = Phase::idle;
  std::optional<Parser::Progress> held_;  // how far a request had come when it met a pause
  Instant deadline_;
  size_t arriving_bytes_ = 0;
  Buffer output_;
};

}  // namespace weir::http
