#include "tools/diagnose/failures.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/telemetry/records.hpp"

namespace weir::tools::diagnose {
namespace {

namespace telemetry = formats::telemetry;

constexpr auto callers_faults = std::to_array<std::string_view>(
    {"cancelled", "invalid_argument", "not_found", "already_exists", "permission_denied",
     "failed_precondition", "aborted", "out_of_range", "unauthenticated"});
constexpr auto failure_words = std::to_array<std::string_view>(
    {"err", "fail", "timeout", "timed", "deadline", "unavailable", "internal", "exhausted", "unimplemented",
     "data_loss", "refused", "reset", "exception"});

}  // namespace

bool is_set(Value error, Arena& arena) {
  if (error.is(Kind::boolean) || !error.truthy()) return error.truthy();
  const std::string_view text = trim(telemetry::text_of(error, arena));
  return error.kind() > Kind::string || !(text.empty() || text == "0" || equals_ignoring_case(text, "false"));
}

// gRPC's 1 is CANCELLED, which blames no server either.
Value code_of_status(Value status, Arena& arena) {
  if (status.is(Kind::object)) status = status.get("code", arena);
  return telemetry::integer_of(status, arena) == 1 ? Value::integer(0) : status;
}

bool is_failure(Value code, Value error, Arena& arena) {
  if (code.kind() <= Kind::null) return is_set(error, arena);
  if (const Value number = telemetry::number_of(code, arena); number.present()) {
    const double status = number.as_double();
    if (status >= 400 && status < 500) return false;
    return status >= 500 || (status != 0 && status < 100) || is_set(error, arena);
  }
  const std::string text = to_lower(trim(telemetry::text_of(code, arena)));
  if (std::ranges::contains(callers_faults, text) || text.starts_with('4')) return false;
  return text.starts_with('5') || is_set(error, arena) ||
         std::ranges::any_of(failure_words, [&](std::string_view word) { return text.contains(word); });
}

bool is_timeout(std::string_view code) {
  const std::string text = to_lower(code);
  return text.starts_with("504") || text.contains("time") || text.contains("deadline");
}

}  // namespace weir::tools::diagnose
