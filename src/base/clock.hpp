#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>

namespace weir {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::steady_clock::time_point;

/// The machine's clocks, behind a seam so that a test can set them.
class Clock {
 public:
  static const Clock& system();

  virtual ~Clock() = default;
  /// Monotonic time: every time-out and lease uses this one.
  virtual Instant now() const { return std::chrono::steady_clock::now(); }
  /// Wall time, which can jump.
  virtual int64_t epoch_ms() const;
};

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
inline int64_t to_milliseconds(Duration duration) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
}

/// Returns false if `stop` cut the sleep short.
bool sleep_for(Duration duration, const std::stop_token& stop);

}  // namespace weir
