#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

namespace weir::pipeline {

/// Notices when over 90% of 1,000 consecutive records of a lane fail, wherever in the lane each does.
/// Records that succeed cost nothing. Any thread may use it.
class FailureWindow {
 public:
  static constexpr uint64_t span = 1000;
  static constexpr uint64_t most_failures = 900;

  /// Numbers the lane's next `records` records, and returns the first number.
  uint64_t admit(uint64_t records) { return admitted_.fetch_add(records); }

  /// Notes a record's failure, and returns whether that is one too many.
  bool fail(uint64_t number);

 private:
  std::atomic<uint64_t> admitted_ = 0;
  std::mutex mutex_;
  std::deque<uint64_t> failed_;  // sorted
};

}  // namespace weir::pipeline
