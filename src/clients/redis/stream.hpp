#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "clients/net/address.hpp"
#include "clients/net/tls.hpp"

struct bio_st;

namespace weir::redis {

/// A TCP connection, with or without TLS, whose calls block but can be cancelled. hiredis's own cannot be,
/// and its TLS is a library that is seldom packaged. Errors are of the kind `unavailable`.
class Stream {
 public:
  /// How long the other side may stay silent.
  Duration timeout{};
  std::stop_token cancel;

  Status connect(const net::Address& server, const net::TlsContext& tls);
  Status write(std::string_view bytes);
  /// At least one byte.
  Result<size_t> read(std::span<char> room);

 private:
  struct Free {
    void operator()(bio_st* chain) const;
  };

  Status await_retry();

  std::unique_ptr<bio_st, Free> chain_;
};

}  // namespace weir::redis
