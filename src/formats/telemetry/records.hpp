#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/function_ref.hpp"
#include "record/value.hpp"

// Spans, samples and log lines as flat records, whatever format they came in. Times are epoch microseconds.
// A record has no member for an empty text.

namespace weir::formats::telemetry {

enum class Signal : uint8_t { traces, metrics, logs };

/// As OTLP's paths and `$meta.signal` spell it.
std::string_view signal_name(Signal signal);
std::optional<Signal> signal_named(std::string_view name);

using Emit = FunctionRef<void(Signal, Value record)>;

/// Who reported something.
struct Reporter {
  std::string_view service;
  std::string_view host;

  /// Takes what it knows among the attributes of a resource or process.
  void note(std::string_view key, Value value, Arena& arena);

 private:
  size_t host_rank_ = SIZE_MAX;
};

struct Span {
  std::string_view trace_id;
  std::string_view span_id;
  std::string_view parent_id;
  int64_t start_us = 0;
  double duration_ms = 0;
  Reporter reporter;
  std::string_view method;
  std::string_view kind;  ///< "server", "client", "producer", "consumer", or empty.
  std::string_view peer;  ///< What a client called.
  Value code;             ///< An HTTP status, or the name of a gRPC one.
  bool error = false;

  /// Whether `note` makes anything of an attribute. Both its old and its new name are known.
  static bool wants(std::string_view key);
  void note(std::string_view key, Value value, Arena& arena);

  Value record(Arena& arena) const;

 private:
  size_t peer_rank_ = SIZE_MAX;
};

struct Sample {
  int64_t time_us = 0;
  Reporter reporter;
  std::string_view name;
  double value = 0;
  bool counter = false;  ///< Whether it only ever counts up.
  Value labels;          ///< An object, or absent.

  Value record(Arena& arena) const;
};

struct LogLine {
  int64_t time_us = 0;
  std::string_view trace_id;
  std::string_view span_id;
  Reporter reporter;
  std::string_view level;
  std::string_view message;

  Value record(Arena& arena) const;
};

/// A string as it is, a number as JSON spells it, and nothing for the rest.
std::string_view text_of(Value value, Arena& arena);
/// A hex id in lower case.
std::string_view id_of(Value value, Arena& arena);
/// A number, or a string that holds one, as `Value::parsed_number` gives it; or else absent.
Value number_of(Value value, Arena& arena);
/// The same, as an integer, or 0.
int64_t integer_of(Value value, Arena& arena);

/// These two take any value.
inline Value member_of(Value object, std::string_view name, Arena& arena) {
  return object.is(Kind::object) ? object.get(name, arena) : Value();
}
inline std::span<const Value> elements_of(Value array, Arena& arena) {
  return array.is(Kind::array) ? array.elements(arena) : std::span<const Value>();
}

}  // namespace weir::formats::telemetry
