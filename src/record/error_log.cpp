#include "record/error_log.hpp"

namespace weir {

ErrorLog::ErrorLog(const Context& context)
    : subject_(context.pipeline.empty() ? context.component
                                        : fmt::format("{}: {}", context.pipeline, context.component)),
      unavailable_(context.metrics.with("kind", "unavailable").counter(errors_metric)),
      other_(context.metrics.with("kind", "other").counter(errors_metric)) {}

void ErrorLog::report(const Error& error) {
  const bool retried = error.kind == ErrorKind::unavailable;
  (retried ? unavailable_ : other_).add();
  if (throttle_.allows()) log::warning("{}: {}{}", subject_, error.message, retried ? " (retrying)" : "");
}

}  // namespace weir
