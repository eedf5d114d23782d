#pragma once

#include <string_view>

#include "record/value.hpp"

namespace weir::tools::diagnose {

/// Whether a call's `error` field says that there was one.
bool is_set(Value error, Arena& arena);

/// The code that a call's `status` field stands for.
Value code_of_status(Value status, Arena& arena);

/// The default rule. A code that blames the caller, such as 404 or `NOT_FOUND`, is never a failure.
bool is_failure(Value code, Value error, Arena& arena);

/// Whether a code says that the caller gave up waiting.
bool is_timeout(std::string_view code);

}  // namespace weir::tools::diagnose
