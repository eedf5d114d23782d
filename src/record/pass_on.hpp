#pragma once

#include "record/ack.hpp"

namespace weir {

/// Ends `ack` with `outcome`, for a listener that stands in front of it.
inline void pass_on(const Outcome& outcome, Ack& ack) {
  for (const Rejection& rejection : outcome.rejections) ack.report(rejection);
  outcome.settled ? ack.settle() : ack.fail();
}

}  // namespace weir
