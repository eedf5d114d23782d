#include "clients/net/event_loop.hpp"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <optional>

namespace weir::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Naming the executor spares each operation a type-erased one.
using Executor = asio::io_context::executor_type;
using TcpSocket = asio::basic_stream_socket<tcp, Executor>;
using Resolver = asio::ip::basic_resolver<tcp, Executor>;

class AsioSocket final : public Socket {
 public:
  /// `remote` is what to connect to, or nothing if `socket` was accepted.
  AsioSocket(TcpSocket socket, const TlsContext& tls, std::optional<Address> remote)
      : socket_(std::move(socket)), remote_(std::move(remote)) {
    if (!tls) return;
    SSL* session = SSL_new(tls.get());
    if (session == nullptr) throw std::bad_alloc();
    tls_.emplace(socket_, session);
  }

  void open(Opened done) override {
    if (!remote_) return shake_hands(std::move(done));
    resolver_.emplace(socket_.get_executor())
        .async_resolve(
            remote_->host, std::to_string(remote_->port), Resolver::numeric_service,
            [this, done = std::move(done)](error_code error, const Resolver::results_type& found) mutable {
              if (error) return done(unavailable("cannot find the host: {}", error.message()));
              if (!resolver_) return done(unavailable("the connection was given up"));
              connect(found, std::move(done));
            });
  }

  void read_some(std::span<char> into, Transferred done) override {
    const asio::mutable_buffer buffer(into.data(), into.size());
    if (tls_) return tls_->async_read_some(buffer, Completion{this, std::move(done)});
    socket_.async_read_some(buffer, Completion{this, std::move(done)});
  }

  void write(std::string_view bytes, Transferred done) override {
    if (tls_) return asio::async_write(*tls_, asio::buffer(bytes), Completion{this, std::move(done)});
    const auto whole = [](error_code error, size_t) { return error ? 0 : SIZE_MAX; };  // not 64 KB at a time
    asio::async_write(socket_, asio::buffer(bytes), whole, Completion{this, std::move(done)});
  }

  std::string problem() const override {
    return error_ == asio::error::eof || error_ == asio::ssl::error::stream_truncated ? "" : error_.message();
  }

  void end_writing() override { std::ignore = socket_.shutdown(TcpSocket::shutdown_send, error_); }

  void close() override {
    resolver_.reset();
    std::ignore = socket_.close(error_);
  }

 private:
  struct Completion {
    AsioSocket* socket;
    Transferred done;

    void operator()(error_code error, size_t bytes) {
      if (error) socket->error_ = error;
      done(error ? 0 : bytes);
    }
  };

  void connect(const Resolver::results_type& found, Opened done) {
    asio::async_connect(socket_, found,
                        [this, done = std::move(done)](error_code error, const tcp::endpoint&) mutable {
                          if (error) return done(unavailable("cannot connect: {}", error.message()));
                          shake_hands(std::move(done));
                        });
  }

  void shake_hands(Opened done) {
    std::ignore = socket_.set_option(tcp::no_delay(true), error_);
    if (!tls_) return asio::post(socket_.get_executor(), [done = std::move(done)] mutable { done({}); });
    if (remote_ && !expect_certificate_of(*remote_)) close();
    tls_->async_handshake(remote_ ? asio::ssl::stream_base::client : asio::ssl::stream_base::server,
                          [this, done = std::move(done)](error_code error) mutable {
                            done(error ? handshake_failure(error) : Status());
                          });
  }

  bool expect_certificate_of(const Address& server) {
    SSL* session = tls_->native_handle();
    const char* host = server.host.c_str();
    if (server.has_ip_address()) return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) == 1;
    return SSL_set_tlsext_host_name(session, host) == 1 && SSL_set1_host(session, host) == 1;
  }

  Failure handshake_failure(error_code error) {
    const auto verdict = SSL_get_verify_result(tls_->native_handle());
    if (verdict == X509_V_OK) return unavailable("the TLS handshake failed: {}", error.message());
    return unavailable("the certificate is not trusted: {}; name a private authority with tls: {{ca: FILE}}",
                       X509_verify_cert_error_string(verdict));
  }

  TcpSocket socket_;
  std::optional<asio::ssl::stream<TcpSocket&>> tls_;
  std::optional<Address> remote_;
  std::optional<Resolver> resolver_;
  error_code error_;
};

class AsioAcceptor final : public Acceptor {
 public:
  AsioAcceptor(const Executor& executor, const tcp::endpoint& endpoint, TlsContext tls)
      : acceptor_(executor, endpoint), tls_(std::make_shared<TlsContext>(std::move(tls))) {}

  void accept(Accepted done) override {
    acceptor_.async_accept([tls = tls_, done = std::move(done)](error_code error, TcpSocket socket) mutable {
      done(error ? nullptr : std::make_unique<AsioSocket>(std::move(socket), *tls, std::nullopt));
    });
  }

  void set_tls(TlsContext tls) override { *tls_ = std::move(tls); }

 private:
  asio::basic_socket_acceptor<tcp, Executor> acceptor_;
  std::shared_ptr<TlsContext> tls_;  // a callback can outlive the acceptor
};

}  // namespace

struct EventLoop::State {
  State(Duration every, Task task) : period(every), tick(std::move(task)) { schedule_tick(); }

  void schedule_tick() {
    timer.expires_after(period);
    timer.async_wait([this](error_code) {
      schedule_tick();
      tick();
    });
  }

  asio::io_context context{1};
  asio::steady_timer timer{context};
  asio::steady_timer alarm{context};
  Duration period;
  Task tick;
};

EventLoop::EventLoop(Duration period, Task tick) : state_(std::make_unique<State>(period, std::move(tick))) {}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
  state_->context.restart();
  state_->context.run();
}

// A timer, because Asio's own time-outs are rounded up to a millisecond.
void EventLoop::run_ready(Instant deadline) {
  state_->context.restart();
  if (deadline > Clock::system().now()) {
    if (deadline != Instant::max() && state_->alarm.expiry() != deadline) {
      state_->alarm.expires_at(deadline);
      state_->alarm.async_wait([](error_code) {});
    }
    state_->context.run_one();
  }
  state_->context.poll();
}

void EventLoop::stop() { state_->context.stop(); }

void EventLoop::post(Task task) { asio::post(state_->context, std::move(task)); }

bool EventLoop::is_running_on_this_thread() const {
  return state_->context.get_executor().running_in_this_thread();
}

Result<std::unique_ptr<Acceptor>> EventLoop::listen(const Address& address, TlsContext tls) {
  try {
    const Executor executor = state_->context.get_executor();
    // Not ::1, which most senders would not try.
    const std::string host = address.host == "localhost" ? "127.0.0.1" : address.host;
    const auto found =
        Resolver(executor).resolve(host, std::to_string(address.port), Resolver::numeric_service);
    return std::make_unique<AsioAcceptor>(executor, found.begin()->endpoint(), std::move(tls));
  } catch (const boost::system::system_error& error) {
    return fatal("cannot listen on {}: {}", address.text(), error.code().message());
  }
}

std::unique_ptr<Socket> EventLoop::socket_to(const Address& address, const TlsContext& tls) {
  return std::make_unique<AsioSocket>(TcpSocket(state_->context.get_executor()), tls, address);
}

}  // namespace weir::net
