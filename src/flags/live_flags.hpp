#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "flags/storage.hpp"

namespace weir::flags {

/// The flags of a storage, kept current by a thread that asks it for news every 50 ms. While it cannot be
/// read, the last known flags hold.
class LiveFlags {
 public:
  /// Has tried to read them once when it returns.
  explicit LiveFlags(std::unique_ptr<Storage> storage);

  /// Null until they have been read for the first time.
  std::shared_ptr<const FlagSet> current() const { return current_; }
  const std::string& place() const { return place_; }

 private:
  Status refresh();
  void report(const Status& status);

  const std::unique_ptr<Storage> storage_;
  const std::string place_;
  std::string stamp_;
  std::atomic<std::shared_ptr<const FlagSet>> current_;
  bool failing_ = false;
  std::jthread thread_;
};

}  // namespace weir::flags
