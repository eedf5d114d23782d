#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "record/row.hpp"

namespace weir::pipeline {

/// The header, or the field of a row or line, that names the one instance which is to handle a mirrored
/// event.
inline constexpr std::string_view affinity_name = "affinity";

/// What a consumer did with one event.
struct Handling {
  /// Its parts are JSON, or empty if absent.
  struct Output {
    std::string sink;  ///< Empty if the consumer has only one.
    std::string body;
    std::string key;
    std::string headers;
  };

  std::string status;  ///< Empty unless the consumer has statuses of its own.
  std::vector<Output> outputs;
  std::vector<std::string> errors;
  bool failed = false;
  bool timed_out = false;
  size_t answers = 0;  ///< How many outcomes were reported.
  std::optional<double> seconds;

  /// Whether anything came of the event.
  bool has_effect() const { return !status.empty() || !outputs.empty() || failed; }

  /// Takes in an outcome: an object with any of `status`, `output`, `key`, `headers`, `sink`, `error`,
  /// `duration_ms` and `pending`, beside an `id`.
  Status add(Value outcome, Arena& scratch);
  void add_output(std::string_view sink, const Row& row, std::optional<std::string_view> key, Arena& scratch);

  /// Outcomes from which `add` makes the same outputs, errors and time. There is at least one.
  std::vector<Value> as_outcomes(Value id, Arena& arena) const;
};

/// Whether a header is one that a test lane adds, and not the event's or the consumer's own.
bool is_stamp(std::string_view header);

/// An object with the names in lower case, and the values of a repeated name joined by commas.
Value headers_object(std::span<const Header> headers, Arena& arena);

}  // namespace weir::pipeline
