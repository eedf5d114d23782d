#include "clients/net/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>

namespace weir::net {
namespace {

Failure unusable(std::string_view what, const std::filesystem::path& path) {
  const auto code = ERR_get_error();
  const char* reason = ERR_reason_error_string(code);
  ERR_clear_error();
  const std::string why = ERR_SYSTEM_ERROR(code) ? std::system_category().message(ERR_GET_REASON(code))
                                                 : (reason != nullptr ? reason : "unknown error");
  return config_error("cannot use {} as {}: {}", path.string(), what, why);
}

Result<TlsContext> make_context(const TlsOptions& options, const SSL_METHOD* method) {
  TlsContext context(SSL_CTX_new(method), SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // Or OpenSSL would ask for an encrypted key's password at the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (!options.ca.empty() && SSL_CTX_load_verify_file(context.get(), options.ca.c_str()) != 1)
    return unusable("PEM certificates of authorities", options.ca);
  if (options.certificate.empty() != options.key.empty())
    return config_error("tls needs both certificate and key, or neither");
  if (options.certificate.empty()) return context;
  if (SSL_CTX_use_certificate_chain_file(context.get(), options.certificate.c_str()) != 1)
    return unusable("a PEM certificate", options.certificate);
  if (SSL_CTX_use_PrivateKey_file(context.get(), options.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return unusable("the certificate's unencrypted PEM key", options.key);
  }
  return context;
}

}  // namespace

void TlsOptions::declare(config::Options& options) {
  options.add("ca", ca,
              "A PEM file of the authorities to trust. A client trusts the system's by default. A listener "
              "that has this requires a certificate of each sender.");
  options.add("certificate", certificate, "A PEM file of weir's own certificate, followed by its chain.");
  options.add("key", key, "A PEM file of that certificate's private key.");
}

Result<TlsContext> TlsOptions::for_client() const {
  TlsContext context = WEIR_TRY(make_context(*this, TLS_client_method()));
  if (ca.empty()) SSL_CTX_set_default_verify_paths(context.get());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  return context;
}

Result<TlsContext> TlsOptions::for_server() const {
  if (certificate.empty())
    return config_error("to listen with TLS, give tls: {{certificate: FILE, key: FILE}}");
  TlsContext context = WEIR_TRY(make_context(*this, TLS_server_method()));
  if (!ca.empty()) {
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    // Without a name for its sessions, OpenSSL fails each verified client that tries to resume one.
    SSL_CTX_set_session_id_context(context.get(), reinterpret_cast<const unsigned char*>("weir"), 4);
  }
  return context;
}

}  // namespace weir::net
