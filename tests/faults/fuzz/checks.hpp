#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

// What every fuzz target demands of a parser, beyond what the sanitizers see.

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace weir::fuzz {

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// Takes the first line off an input that has several parts.
inline std::string_view take_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(input.size(), part.size() + 1));
  return part;
}

/// Returns the JSON that a sink would write for `value`, which must be valid.
inline std::string written(Value value) {
  Arena arena;
  Buffer json;
  write_json(value, json, arena);
  const Result<Value> again = parse_json(json.view(), arena);
  if (!again) fmt::println(stderr, "{}: {}", again.error().message, printable(json.view()));
  WEIR_ASSERT(again.has_value());
  return std::string(json.view());
}

}  // namespace weir::fuzz
