#pragma once

#include <functional>
#include <thread>

#include "cli/signals.hpp"

namespace weir::cli {

/// For a command whose main thread is at work: calls `on_stop`, on another thread, at the first TERM or INT.
/// A second one ends the process.
class Interruption {
 public:
  Interruption(Signals& signals, std::function<void()> on_stop);

 private:
  std::jthread thread_;
};

}  // namespace weir::cli
