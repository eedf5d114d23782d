#include "clients/http/client.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "clients/http/content_encoding.hpp"

namespace weir::http {
namespace {

using Progress = Parser::Progress;

constexpr Duration tick_period = std::chrono::milliseconds(50);
// Firewalls forget a quiet connection without telling either end, which would cost a whole time-out.
constexpr Duration max_idle = std::chrono::seconds(60);

std::string host_field(const ClientSettings& settings) {
  const std::string text = settings.address.text();
  return settings.address.port == (settings.tls ? 443 : 80) ? text.substr(0, text.rfind(':')) : text;
}

}  // namespace

// Carries one request at a time. Once it has been closed it is never used again.
class Client::Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(Client& client)
      : client_(client),
        socket_(client.loop_.socket_to(client.settings_.address, client.settings_.tls)),
        parser_(Parser::for_responses(client.settings_.max_body_bytes)) {}

  static Connection& add_to(Client& client) {
    return *client.connections_.emplace_back(std::make_shared<Connection>(client));
  }

  Buffer& output() { return output_; }
  bool is_closed() const { return closed_; }
  bool is_busy() const { return done_ != nullptr; }
  Instant started() const { return started_; }

  /// Sends `output`.
  void start(Instant now, Completion done) {
    started_ = now;
    done_ = std::move(done);
    answered_ = false;
    if (reused_) return exchange();
    socket_->open([self = shared_from_this()](Status opened) {
      if (!self->closed_) opened ? self->exchange() : self->fail(std::move(opened.error()));
    });
  }

  void close() {
    closed_ = true;
    socket_->close();
  }

  void fail(Error error) {
    close();
    complete(Failure(std::move(error)));
  }

 private:
  // Reads while it writes, because a server may answer, and stop reading, before a body's end.
  void exchange() {
    writing_ = true;
    socket_->write(output_.view(), [self = shared_from_this()](size_t) { self->writing_ = false; });
    read(true);
  }

  // The last response stays whole until this one's first bytes come, as its completion may have started us.
  void read(bool first) {
    socket_->read_some(parser_->space(), [self = shared_from_this(), first](size_t bytes) {
      if (self->closed_) return;
      if (first) self->parser_->next();
      bytes == 0 ? self->ended() : self->advance(bytes);
    });
  }

  void advance(size_t bytes) {
    answered_ = true;
    switch (parser_->advance(bytes)) {
      case Progress::done:
        if (parser_->message().status >= 200) return succeed();
        parser_->next();
        return advance(0);
      case Progress::head_too_large:
        return fail(unavailable("the response's headers are over {}", format_size(max_head_bytes)).error());
      case Progress::body_too_large:
        return fail(bad_record("the response is larger than the limit of {}",
                               format_size(client_.settings_.max_body_bytes))
                        .error());
      case Progress::malformed:
        return fail(unavailable("the response is not HTTP/1: {}", parser_->problem()).error());
      default:
        return read(false);
    }
  }

  void ended() {
    if (reused_ && !answered_) {
      Connection& fresh = add_to(client_);
      fresh.output_.append(output_.view());
      fresh.start(started_, std::exchange(done_, nullptr));
      return close();
    }
    const std::string problem = socket_->problem();
    if (problem.empty() && parser_->end() == Progress::done) return succeed();
    fail(unavailable("the connection ended before a whole response came{}{}", problem.empty() ? "" : ": ",
                     problem)
             .error());
  }

  void succeed() {
    reused_ = true;
    if (parser_->message().keep_alive && !writing_ && !parser_->has_more()) {
      client_.idle_.push_back(this);
    } else {
      close();
    }
    Incoming& response = parser_->message();
    const auto problem = decode_content(response, client_.settings_.max_body_bytes);
    complete(problem ? Result<Incoming*>(bad_record("{}", problem->reason)) : &response);
  }

  void complete(Result<Incoming*> result) {
    std::exchange(done_, nullptr)(std::move(result));
    if (--client_.under_way_ == 0) client_.loop_.stop();
  }

  Client& client_;
  std::unique_ptr<net::Socket> socket_;
  std::unique_ptr<Parser> parser_;
  Buffer output_;
  Completion done_;
  Instant started_;
  bool reused_ = false;
  bool answered_ = false;
  bool writing_ = false;
  bool closed_ = false;
};

Client::Client(ClientSettings settings)
    : settings_(std::move(settings)), loop_(tick_period, [this] { fail_overdue(); }) {
  std::vector<Field> fields;
  fields.reserve(settings_.fields.size() + 2);
  for (const auto& [name, value] : settings_.fields) fields.push_back({name, value});
  const std::string host = host_field(settings_);
  if (!find(fields, "host")) fields.insert(fields.begin(), {"Host", host});
  if (!find(fields, "user-agent")) fields.push_back({"User-Agent", "weir"});
  write_fields(fields, shared_fields_);
}

Client::~Client() = default;

Result<Incoming*> Client::send(const Request& request, const std::stop_token& cancel) {
  Result<Incoming*> result;
  start(request, [&](Result<Incoming*> response) { result = std::move(response); });
  wait(cancel);
  return result;
}

void Client::start(const Request& request, Completion done) {
  const Instant now = Clock::system().now();
  for (; !idle_.empty() && now - idle_.back()->started() > max_idle; idle_.pop_back()) idle_.back()->close();
  if (idle_.empty()) {
    std::erase_if(connections_, [](const auto& connection) { return connection->is_closed(); });
    idle_.push_back(&Connection::add_to(*this));
  }
  Connection& connection = *idle_.back();
  idle_.pop_back();

  Buffer& out = connection.output();
  out.clear();
  out.append(request.method);
  out.push_back(' ');
  out.append(request.target);
  out.append(" HTTP/1.1\r\n");
  out.append(shared_fields_.view());
  write_fields(request.fields, out);
  if (request.method != "GET" || !request.body.empty()) write_content_length(request.body.size(), out);
  out.append("\r\n");
  out.append(request.body);
  ++under_way_;
  connection.start(now, std::move(done));
}

void Client::wait(const std::stop_token& cancel) {
  cancel_ = cancel;
  if (under_way_ > 0) loop_.run();
}

void Client::wait_for_any(Instant until, const std::stop_token& cancel) {
  if (cancel_ != cancel) cancel_ = cancel;
  loop_.run_ready(until);
}

void Client::fail_overdue() {
  const Instant now = Clock::system().now();
  for (const auto& connection : std::vector(connections_)) {  // a copy, as a completion may add more
    if (!connection->is_busy()) continue;
    if (cancel_.stop_requested()) {
      connection->fail(unavailable("the request was cancelled").error());
    } else if (now - connection->started() >= settings_.timeout) {
      connection->fail(unavailable("no response within {}", format_duration(settings_.timeout)).error());
    }
  }
}

}  // namespace weir::http
