#include "cli/signals.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace weir::cli {

Signals::Signals() : wakes_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  sigset_t handled;
  sigemptyset(&handled);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&handled, number);
  pthread_sigmask(SIG_BLOCK, &handled, nullptr);
  signals_ = Descriptor(signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_ || !wakes_)
    throw std::system_error(errno, std::generic_category(), "cannot wait for signals");
}

Signals::Event Signals::wait(Duration timeout) {
  std::array descriptors{pollfd{signals_.get(), POLLIN, 0}, pollfd{wakes_.get(), POLLIN, 0}};
  poll(descriptors.data(), descriptors.size(), static_cast<int>(to_milliseconds(timeout)));
  eventfd_t wakes = 0;
  eventfd_read(wakes_.get(), &wakes);
  signalfd_siginfo signal{};
  if (read(signals_.get(), &signal, sizeof signal) != sizeof signal) return Event::none;
  return signal.ssi_signo == SIGHUP ? Event::reload : Event::stop;
}

void Signals::wake() { eventfd_write(wakes_.get(), 1); }

}  // namespace weir::cli
