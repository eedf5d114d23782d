#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "clients/http/parser.hpp"
#include "clients/net/event_loop.hpp"

namespace weir::http {

struct Reply {
  int status = 200;
  std::string body;
  std::string_view content_type = "application/json";  ///< A literal.
  Field field;                                         ///< One more header, of literals.
  std::string etag;                                    ///< With its quotes; empty for none.
  std::string reason;                                  ///< What `error` was given, without secrets.

  /// `{"error": reason}`. A 503 also gets `Retry-After`.
  static Reply error(int status, std::string_view reason, Field field = {});
};

/// Names a request that waits for its reply.
struct Ticket {
  uint64_t connection = 0;
  uint64_t request = 0;
};

/// What a server serves. It is called on the server's thread, and must not block.
class Service {
 public:
  /// May refuse a request by its head, before its body is asked for.
  virtual std::optional<Reply> screen(const Incoming& request) = 0;
  /// Takes a whole request, which is valid only during the call. Answer it with `Server::reply`.
  virtual void serve(const Incoming& request, Ticket ticket) = 0;
  /// Puts an error that the server or `screen` gives into the form that the service's protocol asks for.
  virtual Reply reword(const Incoming& /*request*/, Reply error) { return error; }

 protected:
  ~Service() = default;
};

struct ServerSettings {
  net::Address address;
  net::TlsContext tls;
  size_t max_body_bytes = size_t{16} << 20;  ///< As sent, and also once decompressed.
  size_t max_connections = 4096;
  /// For a request to arrive, for the service to answer it, and for the reply to be taken: each apart.
  Duration timeout = std::chrono::seconds(30);
  Fields fields;  ///< Headers for every reply. They must outlive the server.
};

/// An HTTP/1.1 server with one thread of its own. It takes one request at a time from each connection, which
/// keeps the replies in order.
class Server {
 public:
  /// Binds the port. Connections wait until `start`.
  static Result<std::unique_ptr<Server>> listen(ServerSettings settings);

  /// Gives the replies that have been made a moment to go out, and closes every connection.
  virtual ~Server() = default;

  /// `service` must last until the server is paused or destroyed.
  virtual void start(Service& service) = 0;
  /// Holds further requests until the next `start`. On return, all that was posted before has run.
  virtual void pause() = 0;
  /// Changes all but the address. Each connection that is open ends with its next reply.
  virtual void reconfigure(ServerSettings settings) = 0;
  virtual const net::Address& address() const = 0;

  // Any thread may call these two.

  /// Does nothing if the sender has gone or the request has timed out.
  virtual void reply(Ticket ticket, Reply reply) = 0;
  /// Runs `task` on the server's thread, after the requests that have arrived by now.
  virtual void post(net::EventLoop::Task task) = 0;
};

/// A request's target without its query.
inline std::string_view path_of(const Incoming& request) {
  return request.target.substr(0, request.target.find('?'));
}

}  // namespace weir::http
