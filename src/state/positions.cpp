#include "state/positions.hpp"

namespace weir::state {

Result<std::optional<std::string>> load_position(Store& store, std::string_view owner, std::string_view key) {
  std::optional<std::string> position;
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.query("SELECT position FROM weir_positions WHERE owner = $1 AND name = $2",
                            {owner, sql::Field::of_blob(key)}, [&](sql::Fields row) {
                              position = row[0].bytes;
                              return false;
                            });
  }));
  return position;
}

Status save_position(Store& store, std::string_view owner, std::string_view key, std::string_view position) {
  return store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.execute(
        "INSERT INTO weir_positions (owner, name, position) VALUES ($1, $2, $3) "
        "ON CONFLICT (owner, name) DO UPDATE SET position = excluded.position",
        {owner, sql::Field::of_blob(key), sql::Field::of_blob(position)});
  });
}

}  // namespace weir::state
