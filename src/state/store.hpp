#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>

#include "base/error.hpp"
#include "clients/sql/connection.hpp"

namespace weir::state {

/// The state store, on SQLite or PostgreSQL. Each subject, such as dead letters, is a file of functions over
/// it. Any thread may use it.
class Store {
 public:
  /// Each has a connection of its own, so that leases and polling never queue behind bulk writes.
  enum class Channel : uint8_t {
    durable,  ///< A commit is on disk when it returns.
    control,  ///< A commit may be lost with the machine's power, and a call gives up soon.
  };

  /// `location` is a path, `sqlite:PATH` or `postgres://...`; if empty, it is `$WEIR_STATE` or else a file
  /// under `$XDG_STATE_HOME`. This only checks it: calls connect when they need to, also after an outage,
  /// and fail as `unavailable` while they cannot.
  static Result<std::unique_ptr<Store>> open(std::string location);

  /// For messages; it holds no secret.
  const std::string& name() const { return name_; }

  /// Runs `work`, which takes a `sql::Connection&` and returns a `Result`, alone on a channel's connection.
  template <class Work>
  auto use(Channel channel, Work work) {
    std::invoke_result_t<Work, sql::Connection&> result;
    Status status = run(channel, [&](sql::Connection& connection) -> Status {
      result = work(connection);
      return result ? Status() : Failure(result.error());
    });
    if (!status) result = Failure(std::move(status).error());
    return result;
  }

 private:
  struct Link {
    std::mutex mutex;
    std::unique_ptr<sql::Connection> connection;
  };

  Status run(Channel channel, FunctionRef<Status(sql::Connection&)> work);
  Result<std::unique_ptr<sql::Connection>> connect(Channel channel) const;

  std::string name_;
  std::string postgres_url_;  // empty for SQLite
  std::filesystem::path file_;
  std::array<Link, 2> links_;
};

}  // namespace weir::state
