#include "clients/net/system_authorities.hpp"

#include <unistd.h>

#include <cstdlib>
#include <initializer_list>

namespace weir::net {

void trust_system_authorities() {
  if (std::getenv("SSL_CERT_FILE") != nullptr || std::getenv("SSL_CERT_DIR") != nullptr) return;
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(bundle, R_OK) != 0) continue;
    ::setenv("SSL_CERT_FILE", bundle, 0);
    return;
  }
}

}  // namespace weir::net
