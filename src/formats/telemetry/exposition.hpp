#pragma once

#include <set>

#include "base/error.hpp"
#include "formats/telemetry/records.hpp"

namespace weir::formats::telemetry {

/// Reads the lines of one page in Prometheus's text format, in order. Samples point into the lines and
/// `arena`.
class ExpositionReader {
 public:
  /// `defaults` gives the reporter, and the time of lines that have none.
  ExpositionReader(const Sample& defaults, Arena& arena) : defaults_(defaults), arena_(arena) {}

  /// Nothing for a comment or a blank line.
  Result<std::optional<Sample>> read(std::string_view line);

 private:
  void read_comment(std::string_view line);
  Result<Value> take_labels(std::string_view& rest);
  bool is_counter(std::string_view name) const;

  Sample defaults_;
  Arena& arena_;
  std::set<std::string_view> counters_;
};

}  // namespace weir::formats::telemetry
