#pragma once

#include "base/clock.hpp"

namespace weir {

/// Delays between retries: from 50 ms, doubling up to 5 s, each shortened at random by up to a half so
/// that many clients do not return to a store at once.
class Backoff {
 public:
  Duration next();
  void reset() { ceiling_ = first; }

 private:
  static constexpr Duration first = std::chrono::milliseconds(50);
  static constexpr Duration longest = std::chrono::seconds(5);

  Duration ceiling_ = first;
};

}  // namespace weir
