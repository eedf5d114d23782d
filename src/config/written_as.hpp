#pragma once

#include "config/node.hpp"

namespace weir::config {

/// For an endpoint's spec that needs its options as they were written, the shared ones too.
class WrittenAs {
 public:
  /// Called before `prepare`, with all but the `url`.
  virtual void written_as(const Node& options) = 0;

 protected:
  ~WrittenAs() = default;
};

}  // namespace weir::config
