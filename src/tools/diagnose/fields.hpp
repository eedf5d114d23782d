#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "record/value.hpp"

namespace weir::tools::diagnose {

/// The fields of calls, metrics and logs.
enum class Field : uint8_t {
  trace_id,
  span_id,
  parent_id,
  timestamp,
  duration_ms,
  duration_us,
  duration_ns,
  end_time,
  bare_duration,  ///< In a unit that nobody can tell.
  client_ip,
  server_ip,
  host,
  service,
  method,
  code,
  status,  ///< In place of a code. It may be OpenTelemetry's, in which 1 is OK.
  error,
  kind,
  peer,
  name,
  value,
  counter,
  labels,
  level,
  message,
  unknown,
};

template <class T>
struct ByField : std::array<T, std::to_underlying(Field::unknown) + 1> {
  T& operator[](Field field) { return this->data()[std::to_underlying(field)]; }
  const T& operator[](Field field) const { return this->data()[std::to_underlying(field)]; }
};

struct NamedField {
  Field field = Field::unknown;
  bool is_alias = false;  ///< It yields to the field's own name.
};

/// In any letter case, and with or without `_`, `-`, `.` and spaces: "Trace ID" and "traceId" are `trace_id`.
NamedField field_named(std::string_view name);

/// Finds the fields of one record after another. That is quickest if they have their keys in one order.
class FieldFinder {
 public:
  /// Valid until the next call. `record` is an object.
  const ByField<Value>& find(Value record, Arena& arena);

 private:
  struct Key {
    std::string_view name;
    NamedField named;
  };

  static NamedField look_up(std::string_view name);

  std::vector<Key> in_order_;  // those of the last record
  ByField<Value> values_;
};

/// Says why `timestamp` is not a time.
Failure bad_time(Value timestamp);

}  // namespace weir::tools::diagnose
