#include "base/log.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <array>

#include "base/clock.hpp"
#include "base/secret.hpp"
#include "base/text.hpp"

namespace weir::log {
namespace {

std::atomic<Level> threshold{Level::info};

}  // namespace

void set_level(Level level) { threshold = level; }
bool enabled(Level level) { return level >= threshold; }

void write(Level level, fmt::string_view format, fmt::format_args arguments) {
  if (!enabled(level)) return;
  static constexpr std::array names{"debug", "info", "warning", "error"};
  static const bool on_terminal = isatty(STDERR_FILENO) != 0;
  const std::string message = printable(redact(fmt::vformat(format, arguments)));
  const char* name = names.at(static_cast<size_t>(level));
  // A terminal's line may hold a progress bar, and its reader needs no time stamp.
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const std::string line = on_terminal ? fmt::format("\r\x1b[K{}: {}\n", name, message)
                                       : fmt::format("{:%FT%T}Z {}: {}\n", now, name, message);
  std::fputs(line.c_str(), stderr);
}

bool Throttle::allows() {
  constexpr int64_t interval_ms = 5000;
  const int64_t now_ms = to_milliseconds(Clock::system().now().time_since_epoch());
  int64_t until = quiet_until_ms_;
  return now_ms >= until && quiet_until_ms_.compare_exchange_strong(until, now_ms + interval_ms);
}

}  // namespace weir::log
