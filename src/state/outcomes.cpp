#include "state/outcomes.hpp"

namespace weir::state {

Status add_outcomes(Store& store, std::string_view run, std::string_view affinity,
                    std::string_view outcomes) {
  return store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.execute("INSERT INTO weir_outcomes (run, affinity, outcomes) VALUES ($1, $2, $3)",
                              {run, affinity, outcomes});
  });
}

Result<std::vector<std::string>> take_outcomes(Store& store, std::string_view run,
                                               std::string_view affinity) {
  std::vector<std::string> found;
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) -> Status {
    std::vector<int64_t> ids;
    WEIR_TRY(connection.query(
        "SELECT id, outcomes FROM weir_outcomes WHERE run = $1 AND affinity = $2 ORDER BY id",
        {run, affinity}, [&](sql::Fields row) {
          ids.push_back(row[0].integer);
          found.emplace_back(row[1].bytes);
          return true;
        }));
    for (const int64_t id : ids)
      WEIR_TRY(connection.execute("DELETE FROM weir_outcomes WHERE id = $1", {id}));
    return {};
  }));
  return found;
}

}  // namespace weir::state
