#include "clients/redis/stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "clients/socket_wait.hpp"

namespace weir::redis {
namespace {

Failure last_failure() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return unavailable("{}", std::system_category().message(ERR_GET_REASON(code)));
  if (ERR_GET_LIB(code) == ERR_LIB_BIO) return unavailable("cannot find or reach the host");
  const char* reason = code != 0 ? ERR_reason_error_string(code) : nullptr;
  return reason != nullptr ? unavailable("TLS: {}", reason) : unavailable("the connection was closed");
}

}  // namespace

void Stream::Free::operator()(bio_st* chain) const { BIO_free_all(chain); }

Status Stream::connect(const net::Address& server, const net::TlsContext& tls) {
  chain_.reset(BIO_new_connect(server.text().c_str()));
  if (!chain_) return last_failure();
  BIO_set_conn_mode(chain_.get(), BIO_SOCK_NONBLOCK | BIO_SOCK_NODELAY);
  while (BIO_do_connect(chain_.get()) != 1) WEIR_TRY(await_retry());
  if (!tls) return {};

  BIO* secure = BIO_new_ssl(tls.get(), 1);
  if (secure == nullptr) return last_failure();
  chain_.reset(BIO_push(secure, chain_.release()));
  SSL* session = nullptr;
  BIO_get_ssl(secure, &session);
  if (SSL_set1_host(session, server.host.c_str()) != 1) return last_failure();
  if (!server.has_ip_address()) SSL_set_tlsext_host_name(session, server.host.c_str());
  while (BIO_do_handshake(secure) != 1) WEIR_TRY(await_retry());
  return {};
}

Status Stream::write(std::string_view bytes) {
  for (size_t written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    while (BIO_write_ex(chain_.get(), bytes.data(), bytes.size(), &written) != 1) WEIR_TRY(await_retry());
  }
  return {};
}

Result<size_t> Stream::read(std::span<char> room) {
  size_t count = 0;
  while (BIO_read_ex(chain_.get(), room.data(), room.size(), &count) != 1) WEIR_TRY(await_retry());
  return count;
}

Status Stream::await_retry() {
  if (BIO_should_retry(chain_.get()) == 0) return last_failure();
  return wait_for_socket(static_cast<int>(BIO_get_fd(chain_.get(), nullptr)),
                         BIO_should_read(chain_.get()) != 0 ? POLLIN : POLLOUT, timeout, cancel);
}

}  // namespace weir::redis
