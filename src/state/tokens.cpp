#include "state/tokens.hpp"

#include <fmt/ranges.h>
#include <sys/random.h>

#include <array>

namespace weir::state {

Result<Secret> console_token(Store& store, bool replace) {
  std::array<uint8_t, 32> random{};
  if (::getentropy(random.data(), random.size()) != 0) return fatal("cannot make a token: {}", errno_text());
  std::string token = fmt::format("{:02x}", fmt::join(random, ""));
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) -> Status {
    if (replace) WEIR_TRY(connection.execute("DELETE FROM weir_tokens WHERE name = 'console'", {}));
    WEIR_TRY(
        connection.execute("INSERT INTO weir_tokens VALUES ('console', $1) ON CONFLICT DO NOTHING", {token}));
    return connection.query("SELECT token FROM weir_tokens WHERE name = 'console'", {}, [&](sql::Fields row) {
      token = row[0].bytes;
      return true;
    });
  }));
  return Secret(std::move(token));
}

}  // namespace weir::state
