#pragma once

#include "flags/flag.hpp"
#include "record/edit.hpp"

namespace weir::flags {

/// `key` and `reason`, with `variant` and `value` if it yields them, as OFREP has them.
inline Value to_value(std::string_view flag, const Evaluation& evaluation, Arena& arena) {
  ObjectBuilder result(arena);
  result.set("key", Value::string_or_bytes(flag));
  if (evaluation.variant != nullptr) {
    result.set("variant", Value::string(evaluation.variant->name));
    result.set("value", evaluation.variant->value);
  }
  result.set("reason", Value::string(name_of(evaluation.reason)));
  return result.finish();
}

}  // namespace weir::flags
