#include "clients/http/server.hpp"

#include <fmt/chrono.h>

#include <future>
#include <ranges>
#include <thread>
#include <vector>

#include "base/function_ref.hpp"
#include "base/log.hpp"
#include "clients/http/server_connection.hpp"
#include "record/json_writer.hpp"

namespace weir::http {
namespace {

constexpr Duration tick_period = std::chrono::milliseconds(100);
constexpr Duration closing_limit = std::chrono::seconds(1);
// Connections past the limit are told so, unless there are this many of them too.
constexpr size_t max_refused_connections = 256;

class LoopServer final : public Server {
 public:
  explicit LoopServer(ServerSettings settings)
      : address_(settings.address), state_{.settings = std::move(settings)} {}

  ~LoopServer() override {
    loop_.post([this] {
      acceptor_.reset();
      state_.closing = true;
      closing_deadline_ = Clock::system().now() + closing_limit;
      tick();
    });
  }

  Status bind() {
    acceptor_ = WEIR_TRY(loop_.listen(state_.settings.address, state_.settings.tls));
    return {};
  }

  void start(Service& service) override {
    between_callbacks([&] {
      state_.service = &service;
      tick();
    });
    if (!thread_.joinable()) thread_ = std::jthread([this] { loop_.run(); });
  }

  void pause() override {
    between_callbacks([&] { state_.service = nullptr; });
  }

  void reconfigure(ServerSettings settings) override {
    between_callbacks([&] {
      acceptor_->set_tls(settings.tls);
      state_.settings = std::move(settings);
      state_.last_outdated_id = last_id_;
    });
  }

  const net::Address& address() const override { return address_; }

  void reply(Ticket ticket, Reply reply) override {
    if (!loop_.is_running_on_this_thread()) {
      loop_.post([this, ticket, reply = std::move(reply)] mutable { this->reply(ticket, std::move(reply)); });
    } else if (const auto found = state_.connections.find(ticket.connection);
               found != state_.connections.end()) {
      found->second->reply(ticket.request, reply);
    }
  }

  void post(net::EventLoop::Task task) override { loop_.post(std::move(task)); }

 private:
  // Runs `task` where the server's state may be touched, and waits for it.
  void between_callbacks(FunctionRef<void()> task) {
    if (!thread_.joinable()) return task();
    std::packaged_task<void()> job(task);
    const std::future<void> done = job.get_future();
    // In two hops, since what a running callback posts joins the queue only when it returns.
    loop_.post([this, job = std::move(job)] mutable { loop_.post(std::move(job)); });
    done.wait();
  }

  void accept() {
    accepting_ = true;
    acceptor_->accept([this](std::unique_ptr<net::Socket> socket) {
      accepting_ = false;
      if (state_.closing) return;
      if (!socket) {  // the next tick tries again
        if (throttle_.allows())
          log::warning("cannot accept on {}; is `ulimit -n` too low?", state_.settings.address.text());
        return;
      }
      if (state_.connections.size() < state_.settings.max_connections + max_refused_connections) {
        const auto connection = std::make_shared<ServerConnection>(state_, ++last_id_, std::move(socket));
        state_.connections.emplace(last_id_, connection);
        connection->start();
      }
      accept();
    });
  }

  void tick() {
    state_.now = Clock::system().now();
    const std::chrono::sys_seconds date(std::chrono::seconds(Clock::system().epoch_ms() / 1000));
    state_.date = fmt::format("{:%a, %d %b %Y %T} GMT", date);
    // A copy, because a connection that closes takes itself out.
    for (const auto& connection : std::ranges::to<std::vector>(std::views::values(state_.connections)))
      connection->tick();
    if (!state_.closing) {
      if (!accepting_) accept();
    } else if (state_.connections.empty() || state_.now >= closing_deadline_) {
      loop_.stop();
    }
  }

  const net::Address address_;
  net::EventLoop loop_{tick_period, [this] { tick(); }};
  ServerState state_;
  std::unique_ptr<net::Acceptor> acceptor_;
  bool accepting_ = false;
  uint64_t last_id_ = 0;
  Instant closing_deadline_;
  log::Throttle throttle_;
  std::jthread thread_;  // last, so that it is joined first
};

}  // namespace

Reply Reply::error(int status, std::string_view reason, Field field) {
  const std::string shown = redact(reason);
  return {.status = status,
          .body = fmt::format("{{\"error\":{}}}\n", to_json(Value::string_or_bytes(shown))),
          .field = status == 503 ? Field{"Retry-After", "1"} : field,
          .reason = shown};
}

Result<std::unique_ptr<Server>> Server::listen(ServerSettings settings) {
  auto server = std::make_unique<LoopServer>(std::move(settings));
  WEIR_TRY(server->bind());
  return server;
}

}  // namespace weir::http
