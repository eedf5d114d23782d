#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "record/row.hpp"

namespace weir {

/// The header that makes a record a test record. Its value names the run.
inline constexpr std::string_view test_run_header = "load-test-id";

/// The run that a test record names. A header with an empty or null value still makes it a test record, of a
/// run that is never open.
inline std::optional<std::string_view> test_run_of(const Envelope& envelope) {
  const Header* header = envelope.headers.empty() ? nullptr : envelope.header(test_run_header);
  return header == nullptr ? std::nullopt : std::optional(header->value.value_or(""));
}

/// Production, or one test run. Every batch travels in exactly one lane.
class Lane {
 public:
  static Lane production() { return {}; }
  static Lane test(std::string run, int64_t opened_ms = 0) { return {std::move(run), opened_ms}; }

  /// The lane that a row with this envelope belongs in.
  static Lane of(const Envelope& envelope) {
    const std::optional<std::string_view> run = test_run_of(envelope);
    return run ? test(std::string(*run)) : production();
  }

  Lane() = default;

  bool is_production() const { return !test_; }
  /// Empty for production.
  const std::string& run() const { return run_; }
  /// When the run was opened, in the lane of a `Context`. It plays no part in comparisons.
  int64_t opened_ms() const { return opened_ms_; }
  /// As metrics and dead letters name it.
  std::string_view kind() const { return test_ ? "test" : "production"; }

  bool operator==(const Lane& other) const { return test_ == other.test_ && run_ == other.run_; }

 private:
  Lane(std::string run, int64_t opened_ms) : test_(true), run_(std::move(run)), opened_ms_(opened_ms) {}

  bool test_ = false;
  std::string run_;
  int64_t opened_ms_ = 0;
};

}  // namespace weir
