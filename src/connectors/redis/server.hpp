#pragma once

#include "base/function_ref.hpp"
#include "clients/redis/client.hpp"
#include "config/url.hpp"

namespace weir::connectors {

/// The options that say how to reach Redis, for all three of its roles.
class RedisServer {
 public:
  void declare(config::Options& options);
  Status prepare(const config::Url& url);

  const redis::Address& address() const { return address_; }

 private:
  redis::Address address_;
  net::TlsOptions tls_;
};

inline constexpr std::initializer_list<const char*> redis_schemes{"redis", "rediss", "valkey", "valkeys"};

struct RedisKeys {
  redis::Reply reply;  ///< Holds their bytes.
  std::vector<std::string_view> keys;
};

/// About `count` more of the keys that match. It moves `cursor`, which is "0" at the start and at the end.
Result<RedisKeys> scan_redis_keys(redis::Client& client, std::string& cursor, std::string_view pattern,
                                  size_t count, const std::stop_token& cancel);

/// Takes a key's index and its value: a string as it is, a hash as a JSON object of strings, or a
/// `bad_record` error for any other type.
using RedisValueReader = FunctionRef<void(size_t, Result<std::string_view>)>;

/// Reads those of `keys` that exist, in no promised order.
Status read_redis_values(redis::Client& client, std::span<const std::string_view> keys, RedisValueReader read,
                         const std::stop_token& cancel);

}  // namespace weir::connectors
