#include "state/background_writer.hpp"

#include "base/log.hpp"

namespace weir::state {

BackgroundWriter::BackgroundWriter(Store& store, std::string_view what)
    : store_(store), what_(what), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void BackgroundWriter::add(Write write) {
  constexpr size_t most_waiting = 20'000;
  const std::scoped_lock lock(mutex_);
  if (waiting_.size() == most_waiting) {
    ++dropped_;
    return;
  }
  waiting_.push_back(std::move(write));
  if (waiting_.size() == 1) added_.notify_one();
}

void BackgroundWriter::run(const std::stop_token& stop) {
  log::Throttle throttle;
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    added_.wait_for(lock, stop, std::chrono::milliseconds(200), [] { return false; });
    std::vector<Write> writes = std::exchange(waiting_, {});
    const size_t dropped = std::exchange(dropped_, 0);
    lock.unlock();
    const Status written = store_.use(Store::Channel::durable, [&](sql::Connection& connection) {
      return connection.transaction([&] -> Status {
        for (Write& write : writes) WEIR_TRY(write(connection));
        return {};
      });
    });
    if ((!written || dropped > 0) && throttle.allows()) {
      log::warning("the console will not show some {}: {}", what_,
                   written ? "the state store is too slow" : written.error().message);
    }
    lock.lock();
  }
}

}  // namespace weir::state
