#include "clients/socket_wait.hpp"

#include <poll.h>

#include "base/units.hpp"

namespace weir {

Status wait_for_socket(int socket, short events, Duration timeout, const std::stop_token& cancel) {
  constexpr int slice_ms = 50;
  const Instant start = Clock::system().now();
  pollfd wanted{.fd = socket, .events = events};
  while (!cancel.stop_requested()) {
    if (::poll(&wanted, 1, slice_ms) > 0) return {};
    if (Clock::system().now() - start >= timeout)
      return unavailable("no answer within {}", format_duration(timeout));
  }
  return unavailable("cancelled");
}

}  // namespace weir
