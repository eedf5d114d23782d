#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"

namespace weir::mongodb {

/// A document is passed as its BSON bytes.
using Bson = std::string_view;

/// Takes the first of several documents that lie end to end.
Bson take_document(std::string_view& documents);

struct Address {
  std::string url;  ///< With the database.
  std::string collection;
  Duration timeout = std::chrono::seconds(30);

  /// Touches no network.
  Status check() const;
};

struct Write {
  enum class Action : uint8_t { insert, upsert, erase };

  Action action;
  Bson filter;
  Bson document;
};

struct WriteError {
  size_t index;
  bool duplicate_key;
  std::string message;
};

struct Changes {
  Buffer events;      ///< End to end.
  std::string token;  ///< Resumes the stream after them.
};

/// One connection to a collection. It connects when it needs to, also after an error. One thread at a time.
///
/// libmongoc's calls cannot be interrupted, so each runs on a thread of its own. Cancelling leaves that
/// thread, which owns all that it uses, to end at its time-out.
class Client {
 public:
  explicit Client(const Address& address) : address_(address) {}

  /// In no promised order. Returns the writes that the server will not take.
  Result<std::vector<WriteError>> write(std::span<const Write> writes, const std::stop_token& cancel);

  /// A missing collection is a `fatal` error.
  Status require_collection(const std::stop_token& cancel);

  /// Runs a command in the database, and gives its reply.
  Result<Buffer> command(Bson command, const std::stop_token& cancel);

  /// Starts a query, whose documents `next` gives. `options` are those of the `find` command.
  Status find(Bson filter, Bson options);
  /// Documents end to end, about `bytes` of them; none after the last.
  Result<Buffer> next(size_t bytes, const std::stop_token& cancel);

  /// Starts a change stream. Here and in `next_changes`, a `bad_record` error says that the server's log no
  /// longer reaches back far enough.
  Status watch(Bson options, const std::stop_token& cancel);
  /// What comes within a moment, up to about `bytes`.
  Result<Changes> next_changes(size_t bytes, const std::stop_token& cancel);

 private:
  struct Session;

  Status open();
  template <class T>
  Result<T> call(Result<T> (*work)(Session&), const std::stop_token& cancel);

  const Address& address_;
  std::shared_ptr<Session> session_;
};

}  // namespace weir::mongodb
