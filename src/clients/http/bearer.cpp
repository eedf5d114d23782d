#include "clients/http/bearer.hpp"

#include <openssl/crypto.h>

#include "base/text.hpp"

namespace weir::http {

bool carries_token(Fields fields, std::string_view token) {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view given = find(fields, "authorization").value_or("");
  return given.size() == scheme.size() + token.size() &&
         equals_ignoring_case(given.substr(0, scheme.size()), scheme) &&
         CRYPTO_memcmp(given.substr(scheme.size()).data(), token.data(), token.size()) == 0;
}

}  // namespace weir::http
