#pragma once

#include <hiredis/hiredis.h>

#include <initializer_list>
#include <span>

#include "base/buffer.hpp"
#include "base/handle.hpp"
#include "base/secret.hpp"
#include "clients/redis/stream.hpp"

namespace weir::redis {

struct Address {
  net::Address server;
  std::string database;  ///< Its number; empty for the default.
  std::string user;
  Secret password;
  net::TlsContext tls;
  Duration timeout = std::chrono::seconds(30);
};

using Reply = Handle<redisReply, freeReplyObject>;

inline std::string_view text_of(const redisReply& reply) { return {reply.str, reply.len}; }
inline std::span<redisReply* const> elements_of(const redisReply& reply) {
  return {reply.element, reply.elements};
}

/// A connection to Redis or Valkey that pipelines its commands. One thread at a time.
///
/// The one error of the kind `bad_record` is a key of the wrong type. After any other the client has dropped
/// its connection and the replies that were due, and connects again when it next needs to.
class Client {
 public:
  explicit Client(const Address& address) : address_(address) {}

  /// Queues a command, which is sent when a reply is asked for.
  void queue(std::span<const std::string_view> words);
  void queue(std::initializer_list<std::string_view> words) { queue(std::span(words)); }

  /// The reply to the oldest command that has not had its own.
  Result<Reply> reply(const std::stop_token& cancel);

 private:
  Status connect();
  Result<Reply> exchange();

  const Address& address_;
  Stream stream_;
  Handle<redisReader, redisReaderFree> reader_;  // null until connected
  Buffer unsent_;
};

}  // namespace weir::redis
