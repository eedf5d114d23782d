#include "pipeline/failure_window.hpp"

#include <algorithm>

namespace weir::pipeline {

bool FailureWindow::fail(uint64_t number) {
  // A sink's refusals come later than the steps', by as many records as fit in the lane.
  constexpr size_t remembered = 1 << 18;
  const std::scoped_lock lock(mutex_);
  if (failed_.size() == remembered) failed_.pop_front();
  auto place = std::ranges::lower_bound(failed_, number);
  if (place == failed_.end() || *place != number) place = failed_.insert(place, number);
  const auto earlier = static_cast<uint64_t>(place - failed_.begin());
  return admitted_ >= span && earlier >= most_failures &&
         number - place[-static_cast<ptrdiff_t>(most_failures)] < span;
}

}  // namespace weir::pipeline
