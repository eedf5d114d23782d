#include "clients/redis/client.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace weir::redis {
namespace {

void append_size(char marker, size_t size, Buffer& out) {
  constexpr size_t longest = 24;
  char* at = out.reserve(longest);
  *at = marker;
  out.commit(copy_bytes(std::to_chars(at + 1, at + longest, size).ptr, "\r\n"));
}

Failure error_of(std::string_view message) {
  if (message.starts_with("WRONGTYPE")) return bad_record("the key holds neither a string nor a hash");
  static constexpr std::array cluster{"MOVED", "ASK", "CROSSSLOT"};
  if (std::ranges::any_of(cluster, [&](const char* code) { return message.starts_with(code); }))
    return fatal("the server is part of a cluster, which weir does not support; name a proxy for it");
  if (message.starts_with("ERR DB index") || message.starts_with("ERR unknown command"))
    return fatal("{}", message);
  return unavailable("{}", message);  // such as OOM, LOADING, READONLY, NOAUTH and NOPERM
}

}  // namespace

void Client::queue(std::span<const std::string_view> words) {
  append_size('*', words.size(), unsent_);
  for (const std::string_view word : words) {
    append_size('$', word.size(), unsent_);
    unsent_.append(word);
    unsent_.append("\r\n");
  }
}

Result<Reply> Client::reply(const std::stop_token& cancel) {
  stream_.cancel = cancel;
  Result<Reply> result = (reader_ ? Status() : connect()).and_then([&] { return exchange(); });
  if (!result && result.error().kind != ErrorKind::bad_record) {
    stream_ = {};
    reader_.reset();
    unsent_.clear();
  }
  return result;
}

Status Client::connect() {
  stream_.timeout = address_.timeout;
  WEIR_TRY(stream_.connect(address_.server, address_.tls));
  reader_.reset(redisReaderCreate());
  // Nothing else is sent until these have worked, or it would go to the wrong user's or database's keys.
  Buffer waiting = std::exchange(unsent_, {});
  const auto call = [&](std::initializer_list<std::string_view> words) {
    queue(words);
    return exchange();
  };
  const std::string& password = address_.password.reveal();
  if (!address_.user.empty()) {
    WEIR_TRY(call({"AUTH", address_.user, password}));
  } else if (!password.empty()) {
    WEIR_TRY(call({"AUTH", password}));
  } else if (const auto pong = call({"PING"}); !pong && !pong.error().message.starts_with("NOPERM")) {
    return Failure(pong.error());  // a server that wants a password hangs up on a large command unexplained
  }
  if (!address_.database.empty()) WEIR_TRY(call({"SELECT", address_.database}));
  unsent_ = std::move(waiting);
  return {};
}

Result<Reply> Client::exchange() {
  WEIR_TRY(stream_.write(unsent_.view()));
  unsent_.clear();
  for (std::array<char, size_t{64} << 10> room;;) {
    void* parsed = nullptr;
    if (redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK)
      return unavailable("the answer is not from Redis: {}", std::string_view(reader_->errstr));
    if (Reply reply{static_cast<redisReply*>(parsed)}) {
      if (reply->type == REDIS_REPLY_ERROR) return error_of(text_of(*reply));
      return reply;
    }
    const size_t count = WEIR_TRY(stream_.read(room));
    redisReaderFeed(reader_.get(), room.data(), count);
  }
}

}  // namespace weir::redis
