#include "pipeline/budget.hpp"

#include <numeric>

namespace weir::pipeline {

void Budget::Lease::set(size_t account, size_t bytes) {
  Budget& budget = *budget_;
  const bool released = bytes < bytes_;
  bool wake = false;
  {
    const std::scoped_lock lock(budget.mutex_);
    budget.accounts_[account_] -= bytes_;
    budget.accounts_[account] += bytes;
    budget.used_ += bytes - bytes_;
    account_ = account;
    bytes_ = bytes;
    wake = budget.waiting_ > 0 && budget.worth_waking();
  }
  if (wake) budget.room_.notify_all();
  if (released) budget.on_release_();
}

bool Budget::wait_for_room(Duration timeout, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (timeout > Duration::zero() && (used_ >= limit_ || accounts_[unstarted] >= read_ahead_)) {
    ++waiting_;
    room_.wait_for(lock, stop, std::min<Duration>(timeout, std::chrono::hours(1)),
                   [&] { return worth_waking(); });
    --waiting_;
  }
  return used_ < limit_;
}

size_t Budget::used_from(size_t account) const {
  const std::scoped_lock lock(mutex_);
  return std::reduce(accounts_.begin() + static_cast<ptrdiff_t>(account), accounts_.end());
}

}  // namespace weir::pipeline
