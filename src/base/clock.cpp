#include "base/clock.hpp"

#include <condition_variable>
#include <mutex>

namespace weir {

const Clock& Clock::system() {
  static const Clock clock;
  return clock;
}

int64_t Clock::epoch_ms() const {
  return to_milliseconds(std::chrono::system_clock::now().time_since_epoch());
}

bool sleep_for(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace weir
