#pragma once

#include <functional>

#include "config/component.hpp"

namespace weir::state {
class Store;
}

namespace weir::steps {

/// What a pipeline can give a step beyond its `Context`.
struct Hosting {
  state::Store* store = nullptr;  ///< Null where there is none, as in `weir test`.
  /// Hands a batch to the next step of the test lane that the batch names, or discards it if that lane is
  /// closed or full. It never blocks. It does nothing in a test lane, and is empty outside a pipeline.
  std::function<void(Batch)> send_to_test_lane;
};

/// A step that uses those.
class HostedSpec : public config::StepSpec {
 public:
  virtual Result<Step> open_hosted(const Context& context, Hosting hosting) const = 0;

  Result<Step> open(const Context& context) const final { return open_hosted(context, {}); }
};

}  // namespace weir::steps
