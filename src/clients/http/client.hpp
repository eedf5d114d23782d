#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "clients/http/parser.hpp"
#include "clients/net/event_loop.hpp"

namespace weir::http {

struct Request {
  std::string_view method = "GET";
  std::string_view target = "/";  ///< The path and query, percent-encoded.
  Fields fields;                  ///< See `is_field_name` and `is_field_value`.
  std::string_view body;
};

struct ClientSettings {
  net::Address address;
  net::TlsContext tls;
  std::vector<std::pair<std::string, std::string>> fields;  ///< Sent with every request.
  Duration timeout = std::chrono::seconds(30);              ///< For one request, from start to finish.
  size_t max_body_bytes = size_t{64} << 20;
};

/// HTTP/1.1 requests to one server, over connections that it keeps alive. It follows no redirect. One thread
/// uses it at a time.
///
/// A request is sent again if a kept connection turns out to have been closed, so it must be repeatable. A
/// body that is too large or cannot be decompressed is a `bad_record` error, and every other failure is
/// `unavailable`.
class Client {
 public:
  /// The response is valid only during the call, which may start more requests.
  using Completion = std::move_only_function<void(Result<Incoming*>)>;

  explicit Client(ClientSettings settings);
  ~Client();

  /// Sends one request and waits for it. The response is valid until the next request.
  Result<Incoming*> send(const Request& request, const std::stop_token& cancel);

  /// Copies a request, to be sent on a connection of its own during `wait`.
  void start(const Request& request, Completion done);
  /// Returns once every request has completed. `cancel` fails those that are under way.
  void wait(const std::stop_token& cancel);
  /// Returns once anything has happened, and at `until` at the latest.
  void wait_for_any(Instant until, const std::stop_token& cancel);

 private:
  class Connection;

  void fail_overdue();

  ClientSettings settings_;
  Buffer shared_fields_;
  net::EventLoop loop_;
  std::vector<std::shared_ptr<Connection>> connections_;
  std::vector<Connection*> idle_;
  size_t under_way_ = 0;
  std::stop_token cancel_;
};

}  // namespace weir::http
