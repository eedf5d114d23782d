#include "state/run_watcher.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace weir::state {
namespace {

using namespace std::chrono_literals;

// What the process as a whole reports of each run.
Participant seen() { return {.state = Participant::State::stopped}; }

}  // namespace

Run::State OpenRun::state_locked() const {
  return state_ == Run::State::open && Clock::system().now() >= until_ ? Run::State::expired : state_;
}

Run::State OpenRun::state() const {
  const std::scoped_lock lock(mutex_);
  return state_locked();
}

std::string OpenRun::reason() const {
  const std::scoped_lock lock(mutex_);
  return reason_;
}

Run::State OpenRun::wait(const std::stop_token& stop) const {
  std::unique_lock lock(mutex_);
  while (state_locked() == Run::State::open && !stop.stop_requested()) {
    const Instant until = until_;
    changed_.wait_until(lock, stop, until, [&] { return state_ != Run::State::open || until_ < until; });
  }
  return state_locked();
}

void OpenRun::update(const Run& run, Instant until) {
  const std::scoped_lock lock(mutex_);
  if (state_locked() != Run::State::open) return;
  state_ = run.state;
  reason_ = run.reason;
  until_ = until;
  changed_.notify_all();
}

void RunWatcher::Signal::raise() {
  const std::scoped_lock lock(mutex);
  pending = true;
  changed.notify_all();
}

RunWatcher::RunWatcher(Store& store, ProcessLease& lease) : store_(store), lease_(lease) {
  lease.subscribe([signal = signal_] { signal->raise(); });
}

void RunWatcher::begin() {
  const std::scoped_lock lock(mutex_);
  if (thread_.joinable()) return;
  for (const auto& [id, run] : runs_) report(id, seen());
  signal_->raise();
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

RunWatcher::Subscription RunWatcher::subscribe(Listener listener) {
  const Instant limit = Clock::system().now() + 4s;
  while (!lease_.is_registered() && Clock::system().now() < limit) std::this_thread::sleep_for(1ms);
  // Records of a run that is open already may come before the first look. The lease logs an outage.
  if (!thread_.joinable() && lease_.is_registered()) std::ignore = refresh();
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, run] : runs_) {
    if (run->is_open()) listener(run);
  }
  const auto place = listeners_.insert(listeners_.end(), std::move(listener));
  return {this, [this, place](void*) {
            const std::scoped_lock unsubscribing(mutex_);
            listeners_.erase(place);
          }};
}

Result<std::shared_ptr<const OpenRun>> RunWatcher::join(const std::string& run) {
  WEIR_TRY(refresh());
  begin();
  const std::scoped_lock lock(mutex_);
  const auto found = runs_.find(run);
  if (found == runs_.end()) return fatal("run {} is not open in {}", run, store_.name());
  return found->second;
}

void RunWatcher::report(const std::string& run, const Participant& participant) {
  {
    const std::scoped_lock lock(reports_mutex_);
    unsent_[{run, participant.name}] = participant;
  }
  if (const Status sent = send_reports(); !sent) {
    log::warning("test run {}: {}", run, sent.error().message);
    signal_->raise();
  }
}

Status RunWatcher::send_reports() {
  const std::scoped_lock lock(reports_mutex_);
  for (; !unsent_.empty(); unsent_.erase(unsent_.begin())) {
    const auto& [key, participant] = *unsent_.begin();
    WEIR_TRY(save_participant(store_, key.first, lease_.id(), participant));
  }
  return {};
}

void RunWatcher::watch(const std::stop_token& stop) {
  for (bool again = false; !stop.stop_requested();) {
    {
      std::unique_lock lock(signal_->mutex);
      signal_->changed.wait_for(lock, stop, again ? Duration(500ms) : 24h, [&] { return signal_->pending; });
      signal_->pending = false;
    }
    if (stop.stop_requested()) return;
    const Status refreshed = refresh().and_then([&] { return send_reports(); });  // the lease logs an outage
    const std::scoped_lock lock(mutex_);
    again = !refreshed || !runs_.empty();
  }
}

Status RunWatcher::refresh() {
  const std::scoped_lock lock(mutex_);
  const Instant asked = Clock::system().now();
  const std::vector<Run> open = WEIR_TRY(open_runs(store_));
  const auto until = [&](const Run& run) { return asked + std::min(run.lease_left, RunLease::length); };

  for (auto known = runs_.begin(); known != runs_.end();) {
    OpenRun& view = *known->second;
    const auto listed = std::ranges::find(open, view.id(), &Run::id);
    std::optional<Run> run = listed != open.end() ? *listed : WEIR_TRY(find_run(store_, view.id()));
    if (!run || run->opened_ms != view.opened_ms()) run = Run{.state = Run::State::expired};
    view.update(*run, until(*run));
    known = view.is_open() ? std::next(known) : runs_.erase(known);
  }
  for (const Run& run : open) {
    if (runs_.contains(run.id)) continue;
    const auto view = runs_[run.id] = std::make_shared<OpenRun>(run, until(run));
    for (const Listener& listener : listeners_) listener(view);
    if (thread_.joinable()) report(run.id, seen());
  }
  return {};
}

RunLease::RunLease(Store& store, std::string run)
    : thread_([&store, run = std::move(run)](const std::stop_token& stop) {
        while (sleep_for(length / 5, stop) && renew_run(store, run, length).value_or(true)) {
        }
        const Result<bool> closed = end_run(store, run, Run::State::closed);
        if (!closed) log::warning("test run {} is left to expire: {}", run, closed.error().message);
      }) {}

}  // namespace weir::state
