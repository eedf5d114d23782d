#pragma once

#include <fmt/format.h>

#include <atomic>
#include <cstdint>
#include <string_view>

// Log lines go to standard error, with secrets hidden and control characters escaped.

namespace weir::log {

enum class Level : uint8_t { debug, info, warning, error };

void set_level(Level level);
bool enabled(Level level);
void write(Level level, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... arguments) {
  write(Level::debug, format, fmt::make_format_args(arguments...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... arguments) {
  write(Level::info, format, fmt::make_format_args(arguments...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... arguments) {
  write(Level::warning, format, fmt::make_format_args(arguments...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... arguments) {
  write(Level::error, format, fmt::make_format_args(arguments...));
}

/// Keeps a repeated message to one line every few seconds. Any thread may ask.
class Throttle {
 public:
  bool allows();

 private:
  std::atomic<int64_t> quiet_until_ms_{0};
};

}  // namespace weir::log
