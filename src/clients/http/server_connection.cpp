#include "clients/http/server_connection.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/units.hpp"
#include "clients/http/content_encoding.hpp"

namespace weir::http {
namespace {

using Progress = Parser::Progress;

// Longer than load balancers keep an idle connection, so that it is they who close it.
constexpr Duration idle_limit = std::chrono::seconds(75);
constexpr Duration linger_limit = std::chrono::seconds(2);
constexpr size_t max_arriving_bytes = size_t{256} << 20;

Reply too_large(size_t limit_bytes) {
  return Reply::error(413, fmt::format("the body is larger than the limit of {}", format_size(limit_bytes)));
}

void write_head(const Reply& reply, Fields constant, std::string_view date, bool keep_alive, Buffer& out) {
  out.append("HTTP/1.1 ");
  out.append(fmt::format_int(reply.status).c_str());
  out.push_back(' ');
  out.append(status_text(reply.status));
  out.append("\r\n");
  write_fields({{{"Date", date},
                 {"Content-Type", reply.content_type},
                 {"Connection", keep_alive ? "keep-alive" : "close"}}},
               out);
  write_fields(constant, out);
  if (!reply.field.name.empty()) write_fields({&reply.field, 1}, out);
  if (!reply.etag.empty()) write_fields(std::array{Field{"ETag", reply.etag}}, out);
  if (reply.status != 304) write_content_length(reply.body.size(), out);
  out.append("\r\n");
}

}  // namespace

ServerConnection::ServerConnection(ServerState& server, uint64_t id, std::unique_ptr<net::Socket> socket)
    : server_(server),
      ticket_{.connection = id},
      socket_(std::move(socket)),
      parser_(Parser::for_requests(server.settings.max_body_bytes)),
      over_limit_(server.connections.size() >= server.settings.max_connections) {}

void ServerConnection::start() {
  enter(Phase::idle, over_limit_ ? linger_limit : server_.settings.timeout);
  socket_->open([self = shared_from_this()](const Status& opened) { opened ? self->read() : self->close(); });
}

void ServerConnection::reply(uint64_t request, const Reply& reply) {
  if (phase_ == Phase::serving && request == ticket_.request) send(reply, parser_->message().keep_alive);
}

void ServerConnection::tick() {
  if (server_.closing && phase_ == Phase::idle) return close();
  if (held_ && server_.service != nullptr) return act_on(*std::exchange(held_, std::nullopt));
  if (held_ && (server_.closing || server_.now >= deadline_)) {
    held_.reset();
    return send(Reply::error(503, "nothing is being served here now"), false);
  }
  if (server_.now < deadline_) return;
  if (phase_ != Phase::serving) return close();
  const std::string timeout = format_duration(server_.settings.timeout);
  refuse(Reply::error(503, fmt::format("not finished within {}, though it still may be", timeout)),
         parser_->message().keep_alive);
}

void ServerConnection::close() {
  const auto self = shared_from_this();
  phase_ = Phase::closed;
  count_arriving(0);
  socket_->close();
  server_.connections.erase(ticket_.connection);
}

void ServerConnection::enter(Phase phase, Duration limit) {
  phase_ = phase;
  deadline_ = server_.now + limit;
}

void ServerConnection::read() {
  socket_->read_some(parser_->space(), [self = shared_from_this()](size_t bytes) {
    bytes == 0 || self->phase_ == Phase::closed ? self->close() : self->advance(bytes);
  });
}

void ServerConnection::advance(size_t bytes) {
  const Progress progress = parser_->advance(bytes);
  if (phase_ == Phase::idle && progress != Progress::nothing) enter(Phase::head, server_.settings.timeout);
  act_on(progress);
}

void ServerConnection::act_on(Progress progress) {
  if (server_.service == nullptr && (progress == Progress::in_body || progress == Progress::done)) {
    held_ = progress;
    return;
  }
  switch (progress) {
    case Progress::nothing:
    case Progress::in_head:
      return read();
    case Progress::in_body:
      return await_body();
    case Progress::done:
      return serve();
    case Progress::head_too_large:
      return send(
          Reply::error(431, "the headers are larger than the limit of " + format_size(max_head_bytes)),
          false);
    case Progress::body_too_large:
      return refuse(too_large(server_.settings.max_body_bytes), false);
    case Progress::malformed:
      return send(Reply::error(400, "this is not an HTTP/1 request: " + parser_->problem()), false);
  }
}

void ServerConnection::await_body() {
  const Incoming& request = parser_->message();
  count_arriving(request.body.size());
  if (server_.arriving_bytes > std::max(max_arriving_bytes, server_.settings.max_body_bytes))
    return refuse(Reply::error(503, "too many large requests are arriving at once"), false);
  if (phase_ == Phase::body) return read();
  if (const auto refusal = screen()) return refuse(*refusal, false);
  phase_ = Phase::body;
  if (!equals_ignoring_case(find(request.fields, "expect").value_or(""), "100-continue")) return read();
  socket_->write("HTTP/1.1 100 Continue\r\n\r\n", [self = shared_from_this()](size_t) { self->read(); });
}

void ServerConnection::serve() {
  Incoming& request = parser_->message();
  count_arriving(0);
  // Also if its head has passed: the service may be another by now.
  if (const auto refusal = screen()) return refuse(*refusal, request.keep_alive);
  if (const auto problem = decode_content(request, server_.settings.max_body_bytes))
    return refuse(Reply::error(problem->status, problem->reason), request.keep_alive);
  ++ticket_.request;
  enter(Phase::serving, server_.settings.timeout);
  server_.service->serve(request, ticket_);
  if (request.body.size() > max_head_bytes) request.body = Buffer();  // the reply may be long in coming
}

std::optional<Reply> ServerConnection::screen() {
  if (over_limit_) {
    return Reply::error(503, fmt::format("the limit of {} is reached",
                                         counted(server_.settings.max_connections, "connection")));
  }
  return server_.service->screen(parser_->message());
}

void ServerConnection::refuse(const Reply& error, bool keep_alive) {
  send(server_.service == nullptr ? error : server_.service->reword(parser_->message(), error), keep_alive);
}

void ServerConnection::send(const Reply& reply, bool keep_alive) {
  keep_alive =
      keep_alive && !over_limit_ && !server_.closing && ticket_.connection > server_.last_outdated_id;
  count_arriving(0);
  enter(Phase::writing, server_.settings.timeout);
  output_.clear();
  write_head(reply, server_.settings.fields, server_.date, keep_alive, output_);
  if (parser_->message().method != "HEAD") output_.append(reply.body);
  socket_->write(output_.view(), [self = shared_from_this(), keep_alive](size_t bytes) {
    if (bytes == 0 || self->phase_ == Phase::closed) return self->close();
    self->parser_->next();
    if (keep_alive) {
      self->enter(Phase::idle, idle_limit);
      return self->advance(0);
    }
    self->enter(Phase::lingering, linger_limit);
    self->socket_->end_writing();
    self->linger();
  });
}

// Closing with bytes unread resets the connection, and a sender that is still writing would miss the reply.
void ServerConnection::linger() {
  socket_->read_some(parser_->space(), [self = shared_from_this()](size_t bytes) {
    bytes == 0 ? self->close() : self->linger();
  });
}

void ServerConnection::count_arriving(size_t bytes) {
  server_.arriving_bytes += bytes - std::exchange(arriving_bytes_, bytes);
}

}  // namespace weir::http
