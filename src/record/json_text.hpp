#pragma once

#include "record/json_writer.hpp"

namespace weir {

/// `value` as compact JSON, in `arena`.
inline std::string_view json_text(Value value, Arena& arena) {
  thread_local Buffer json;
  json.clear();
  write_json(value, json, arena);
  return arena.copy(json.view());
}

/// A string's own text, and anything else as canonical JSON.
inline std::string text_or_json(Value value, Arena& scratch) {
  return value.is(Kind::string) ? std::string(value.text(scratch)) : to_json(value);
}

}  // namespace weir
