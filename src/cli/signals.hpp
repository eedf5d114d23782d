#pragma once

#include <cstdint>

#include "base/clock.hpp"
#include "base/file.hpp"

namespace weir::cli {

/// Turns TERM, INT and HUP into events for the main thread. Make it before any other thread starts, so that
/// they all inherit its mask.
class Signals {
 public:
  enum class Event : uint8_t { none, stop, reload };

  Signals();

  /// Returns `none` at the time-out, or after `wake`.
  Event wait(Duration timeout);
  /// From any thread.
  void wake();

 private:
  Descriptor signals_;
  Descriptor wakes_;
};

}  // namespace weir::cli
