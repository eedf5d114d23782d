#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "state/store.hpp"

namespace weir::state {

/// Writes what only people look at, on a thread of its own and a few times a second, so that no work waits
/// for the store. What cannot be written is dropped, with a warning. Destroying it writes what is left.
class BackgroundWriter {
 public:
  using Write = std::move_only_function<Status(sql::Connection&)>;

  /// `what` is a literal, for the warning: "files' reports".
  BackgroundWriter(Store& store, std::string_view what);

  /// Any thread may call it.
  void add(Write write);

 private:
  void run(const std::stop_token& stop);

  Store& store_;
  const std::string_view what_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::vector<Write> waiting_;
  size_t dropped_ = 0;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace weir::state
