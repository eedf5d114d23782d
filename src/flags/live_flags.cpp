#include "flags/live_flags.hpp"

#include "base/clock.hpp"
#include "base/log.hpp"

namespace weir::flags {

using namespace std::chrono_literals;

LiveFlags::LiveFlags(std::unique_ptr<Storage> storage)
    : storage_(std::move(storage)), place_(storage_->name()) {
  report(refresh());
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (sleep_for(failing_ ? 200ms : 50ms, stop)) report(refresh());
  });
}

// The stamp is taken first, so that a change during the load brings another.
Status LiveFlags::refresh() {
  std::string stamp = WEIR_TRY(storage_->stamp());
  if (stamp == stamp_ && !failing_) return {};
  current_ = WEIR_TRY(storage_->load());
  stamp_ = std::move(stamp);
  return {};
}

void LiveFlags::report(const Status& status) {
  const bool was_failing = std::exchange(failing_, !status);
  if (status && was_failing) log::info("the flags in {} can be read again", place_);
  if (status || was_failing) return;
  log::warning(
      "{}; {}", status.error().message,
      current() ? "the last known flags hold" : "until flags can be read, each use takes its default");
}

}  // namespace weir::flags
