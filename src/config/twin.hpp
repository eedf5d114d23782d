#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "base/error.hpp"

namespace weir::config {

/// The place that stands in for a production address in one test run. Making one touches nothing; the calls
/// that take `cancel` talk to the store, and may block.
class Twin {
 public:
  struct Purged {
    uint64_t removed = 0;  ///< Rows, keys, files or records.
    std::string left;      ///< What could not be removed and when it expires; empty if nothing is left.
  };

  virtual ~Twin() = default;

  /// Where this run's data goes, spelled like `SinkSpec::address`.
  virtual std::string address() const = 0;

  /// True for an HTTP service that honours `load-test-id` at its production address.
  virtual bool shares_production_address() const { return false; }

  /// The topic, table or folder that all runs share and that has to be created, spelled the same way. Empty
  /// if there is nothing to create, and then the next four are not called.
  virtual std::string place() const { return {}; }
  virtual Result<bool> exists(const std::stop_token& /*cancel*/) { return true; }
  /// Succeeds if another process has just done it.
  virtual Status create(const std::stop_token& /*cancel*/) { return {}; }
  /// The command or statement with which an administrator does what `create` does.
  virtual Result<std::string> creation_command(const std::stop_token& /*cancel*/) { return std::string(); }
  /// Whether the place can hold only one open run at a time.
  virtual bool exclusive() const { return false; }

  /// Removes this run's data and nothing else. A place that weir does not `own` is never altered or dropped.
  virtual Result<Purged> purge(bool /*own*/, const std::stop_token& /*cancel*/) { return Purged(); }
};

}  // namespace weir::config
