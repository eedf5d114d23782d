#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "clients/net/address.hpp"
#include "clients/net/tls.hpp"

// The little of Asio that weir uses, behind a header that is quick to compile. Callbacks run inside
// `EventLoop::run`, never inside the call that was given them.

namespace weir::net {

/// A TCP connection, with or without TLS. One read and one write may be under way at once, and the socket
/// and the bytes must outlive them: let each callback own its caller.
class Socket {
 public:
  using Opened = std::move_only_function<void(Status)>;
  /// Gets the number of bytes, which is zero if the connection has ended or broken.
  using Transferred = std::move_only_function<void(size_t)>;

  virtual ~Socket() = default;

  /// Connects unless the socket was accepted, and does any TLS handshake.
  virtual void open(Opened done) = 0;
  virtual void read_some(std::span<char> into, Transferred done) = 0;
  virtual void write(std::string_view bytes, Transferred done) = 0;

  /// Why the last read or write failed; empty if the other side only closed the connection.
  virtual std::string problem() const = 0;

  /// Tells the other side that no more will be written.
  virtual void end_writing() = 0;
  /// Fails whatever is under way.
  virtual void close() = 0;
};

/// A bound port, which is given up on destruction.
class Acceptor {
 public:
  /// Gets null if accepting failed, as when the process is out of file descriptors.
  using Accepted = std::move_only_function<void(std::unique_ptr<Socket>)>;

  virtual ~Acceptor() = default;
  virtual void accept(Accepted done) = 0;
  /// For the connections that are accepted from now on.
  virtual void set_tls(TlsContext tls) = 0;
};

/// One thread at a time uses a loop and all that was made from it, which must be destroyed before the loop.
class EventLoop {
 public:
  using Task = std::move_only_function<void()>;

  /// `tick` is called every `period` while the loop runs, for time-outs.
  EventLoop(Duration period, Task tick);
  ~EventLoop();

  /// Runs callbacks until one of them calls `stop`.
  void run();
  /// Waits for something to happen, or until `deadline`, and runs the callbacks that are ready then.
  void run_ready(Instant deadline);
  void stop();
  /// Runs `task` after the callbacks that are ready now. Any thread may call this.
  void post(Task task);
  bool is_running_on_this_thread() const;

  Result<std::unique_ptr<Acceptor>> listen(const Address& address, TlsContext tls);
  /// With `tls`, opening it also checks that the server's certificate is for the address's host.
  std::unique_ptr<Socket> socket_to(const Address& address, const TlsContext& tls);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weir::net
