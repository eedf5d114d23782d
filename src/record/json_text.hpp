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

}  // namespace weir
