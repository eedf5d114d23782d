#include "state/lease.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <random>

#include "base/log.hpp"
#include "state/changes.hpp"

namespace weir::state {
namespace {

using namespace std::chrono_literals;

constexpr Duration poll_interval = 50ms;
constexpr Duration renew_interval = 1s;
constexpr Duration prune_interval = 10min;
constexpr Duration longest_lock_out = 3s;

Process this_process(ProcessInfo info) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  std::random_device random;
  return {fmt::format("{:08x}{:08x}", random(), random()), host.data(), ::getpid(), std::move(info)};
}

}  // namespace

ProcessLease::ProcessLease(Store& store, ProcessInfo info, const metrics::Registry& registry)
    : store_(store),
      registry_(registry),
      process_(this_process(std::move(info))),
      renew_at_(Clock::system().now()),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void ProcessLease::describe(ProcessInfo info) {
  const std::scoped_lock lock(mutex_);
  new_info_ = std::move(info);
}

void ProcessLease::subscribe(std::function<void()> listener) {
  const std::scoped_lock lock(mutex_);
  listeners_.push_back(std::move(listener));
  counter_.reset();
}

void ProcessLease::run(const std::stop_token& stop) {
  do {
    report(poll().and_then([&] { return Clock::system().now() >= renew_at_ ? renew() : Status(); }));
  } while (sleep_for(in_outage_ ? renew_interval : poll_interval, stop));
  process_.ended = true;
  if (!in_outage_) report(renew());
}

Status ProcessLease::poll() {
  const int64_t counter = WEIR_TRY(store_.use(Store::Channel::control, read_change_counter));
  std::unique_lock lock(mutex_);
  if (std::exchange(counter_, counter) == counter) return {};
  const auto listeners = listeners_;
  lock.unlock();
  for (const auto& listener : listeners) listener();
  return {};
}

Status ProcessLease::renew() {
  if (const std::scoped_lock lock(mutex_); new_info_) process_.info = *std::exchange(new_info_, {});
  process_.metrics = registry_.snapshot();
  const Instant now = Clock::system().now();
  return store_.use(Store::Channel::control, [&](sql::Connection& connection) -> Status {
    // SQLite has one writer. Rather than hold up polling behind a bulk write, try again after the next poll.
    const bool may_yield = connection.dialect() == sql::Connection::Dialect::sqlite && !process_.ended &&
                           now < renew_at_ + longest_lock_out;
    const Duration usual = std::exchange(connection.timeout, may_yield ? 10ms : connection.timeout);
    Status status = save_process(connection, process_);
    if (status && now >= prune_at_) {
      status = prune_processes(connection);
      prune_at_ = now + prune_interval;
    }
    connection.timeout = usual;
    if (status) {
      renew_at_ = now + renew_interval;
      registered_ = true;
    }
    return may_yield && !status && status.error().kind == ErrorKind::unavailable ? Status() : status;
  });
}

void ProcessLease::report(const Status& status) {
  if (std::exchange(in_outage_, !status) == !status) return;
  if (status) {
    log::info("state store {}: reachable again", store_.name());
  } else {
    log::warning("{}; carrying on without it until it is back", status.error().message);
  }
}

}  // namespace weir::state
