#include "base/error.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace weir {

Failure make_failure(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  return Failure(Error{kind, fmt::vformat(format, arguments)});
}

Failure within(std::string_view where, Error error) {
  error.message = fmt::format("{}: {}", where, error.message);
  return Failure(std::move(error));
}

std::string errno_text() { return std::generic_category().message(errno); }

void assertion_failed(const char* condition, std::source_location where) {
  fmt::print(stderr, "weir has a bug: {} is false at {}:{}\n", condition, where.file_name(), where.line());
  std::abort();
}

}  // namespace weir
