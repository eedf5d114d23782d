#include "cli/interruption.hpp"

#include "cli/command.hpp"

namespace weir::cli {

Interruption::Interruption(Signals& signals, std::function<void()> on_stop)
    : thread_([&signals, on_stop = std::move(on_stop)](const std::stop_token& done) {
        const std::stop_callback wake(done, [&] { signals.wake(); });
        for (bool stopped = false; !done.stop_requested();) {
          if (signals.wait(std::chrono::minutes(1)) != Signals::Event::stop) continue;
          if (std::exchange(stopped, true)) std::_Exit(static_cast<int>(Exit::could_not_finish));
          on_stop();
        }
      }) {}

}  // namespace weir::cli
