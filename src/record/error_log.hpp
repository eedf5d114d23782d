#pragma once

#include <string>

#include "base/error.hpp"
#include "base/log.hpp"
#include "record/context.hpp"

namespace weir {

inline constexpr metrics::Name errors_metric{"weir_errors_total", "Failed reads and writes, by kind."};

/// Counts one component's failures, and logs them without flooding.
class ErrorLog {
 public:
  explicit ErrorLog(const Context& context);

  void report(const Error& error);

 private:
  std::string subject_;
  metrics::Counter& unavailable_;
  metrics::Counter& other_;
  log::Throttle throttle_;
};

}  // namespace weir
