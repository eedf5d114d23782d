#pragma once

#include <algorithm>

namespace weir::connectors {

/// A plain insert is several times as fast as an upsert, and does the same when the keys are new. This says
/// when to try one first: ever more rarely while it keeps meeting keys that exist.
class InsertFirst {
 public:
  /// Ask once for each write.
  bool worth_trying() {
    if (writes_to_skip_ == 0) return true;
    --writes_to_skip_;
    return false;
  }

  void worked() { penalty_ = 1; }
  void met_existing_keys() { writes_to_skip_ = penalty_ = std::min(penalty_ * 4, longest_penalty); }

 private:
  static constexpr unsigned longest_penalty = 1024;

  unsigned writes_to_skip_ = 0;
  unsigned penalty_ = 1;
};

}  // namespace weir::connectors
