#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "record/row.hpp"

namespace weir {

/// The header that makes a record a test record. Its value names the run.
inline constexpr std::string_view test_run_header = "load-test-id";

/// Production, or one test run. Every batch travels in exactly one lane.
class Lane {
 public:
  static Lane production() { return {}; }
  static Lane test(std::string run) { return Lane(std::move(run)); }

  /// The lane that a row with this envelope belongs in. A header with an empty or null value still makes
  /// it a test record, of a run that is never open.
  static Lane of(const Envelope& envelope) {
    const Header* header = envelope.header(test_run_header);
    return header == nullptr ? production() : test(std::string(header->value.value_or("")));
  }

  Lane() = default;

  bool is_production() const { return !test_; }
  /// Empty for production.
  const std::string& run() const { return run_; }
  /// As metrics and dead letters name it.
  std::string_view kind() const { return test_ ? "test" : "production"; }

  auto operator<=>(const Lane&) const = default;

 private:
  explicit Lane(std::string run) : test_(true), run_(std::move(run)) {}

  bool test_ = false;
  std::string run_;
};

}  // namespace weir
