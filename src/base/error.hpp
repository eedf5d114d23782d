#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <expected>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace weir {

/// The kind of an error decides what the runtime does about it.
enum class ErrorKind : uint8_t {
  config,       ///< Bad usage or configuration: exit status 2.
  bad_record,   ///< One record's fault: it is dead-lettered.
  unavailable,  ///< A store is down, slow or refusing credentials: retried with back-off.
  fatal,        ///< The pipeline cannot go on: exit status 1.
};

struct Error {
  ErrorKind kind;
  std::string message;  ///< What happened, where, and what to do.
};

template <class T>
using Result = std::expected<T, Error>;
using Status = Result<void>;
using Failure = std::unexpected<Error>;

[[gnu::cold]] Failure make_failure(ErrorKind kind, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
Failure config_error(fmt::format_string<Args...> format, Args&&... arguments) {
  return make_failure(ErrorKind::config, format, fmt::make_format_args(arguments...));
}

template <class... Args>
Failure bad_record(fmt::format_string<Args...> format, Args&&... arguments) {
  return make_failure(ErrorKind::bad_record, format, fmt::make_format_args(arguments...));
}

template <class... Args>
Failure unavailable(fmt::format_string<Args...> format, Args&&... arguments) {
  return make_failure(ErrorKind::unavailable, format, fmt::make_format_args(arguments...));
}

template <class... Args>
Failure fatal(fmt::format_string<Args...> format, Args&&... arguments) {
  return make_failure(ErrorKind::fatal, format, fmt::make_format_args(arguments...));
}

/// The same error with "`where`: " before its message.
Failure within(std::string_view where, Error error);

/// The text of the current `errno`.
std::string errno_text();

/// Thrown from deep inside the work on one record when it passes a stated limit. Whoever started that
/// work catches it and rejects the record; a jq `try` does not.
class LimitExceeded : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void assertion_failed(const char* condition,
                                   std::source_location where = std::source_location::current());

}  // namespace weir

/// Yields the value of a `Result`, or returns its error from the calling function.
#define WEIR_TRY(...) WEIR_TRY_AS(WEIR_JOIN(weir_result_, __COUNTER__), __VA_ARGS__)
#define WEIR_TRY_AS(result, ...)                         \
  ({                                                     \
    auto result = (__VA_ARGS__);                         \
    if (!(result)) [[unlikely]]                          \
      return ::weir::Failure(std::move(result).error()); \
    *std::move(result);                                  \
  })
#define WEIR_JOIN(a, b) WEIR_JOIN_EXPANDED(a, b)
#define WEIR_JOIN_EXPANDED(a, b) a##b

/// For bugs only: no input may be able to trip one.
#define WEIR_ASSERT(condition) ((condition) ? void() : ::weir::assertion_failed(#condition))
