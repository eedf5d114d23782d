#include "state/load_samples.hpp"

namespace weir::state {

Status add_load_sample(sql::Connection& connection, const std::string& run, int64_t second, int64_t generator,
                       const std::string& document) {
  return connection.execute("INSERT INTO weir_load_samples VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                            {run, second, generator, document});
}

Result<std::vector<std::string>> load_samples(Store& store, const std::string& run) {
  std::vector<std::string> documents;
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.query(
        "SELECT document FROM weir_load_samples WHERE run = $1 ORDER BY second, generator", {run},
        [&](sql::Fields row) {
          documents.emplace_back(row[0].bytes);
          return true;
        });
  }));
  return documents;
}

}  // namespace weir::state
