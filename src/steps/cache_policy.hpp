#pragma once

#include "base/units.hpp"

namespace weir::steps {

/// How long, and how many of, a store's answers are used again.
struct CachePolicy {
  bool enabled = true;
  ByteSize size{size_t{64} << 20};
  Duration lifetime = std::chrono::minutes(1);
  Duration miss_lifetime = std::chrono::seconds(1);
};

}  // namespace weir::steps
