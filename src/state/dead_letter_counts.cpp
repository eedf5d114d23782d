#include "state/dead_letter_counts.hpp"

namespace weir::state {
namespace {

Result<Counts> count(Store& store, std::string_view query, std::initializer_list<sql::Field> parameters) {
  Counts counts;
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.query(query, parameters, [&](sql::Fields row) {
      counts.emplace(row[0].bytes, row[1].integer);
      return true;
    });
  }));
  return counts;
}

}  // namespace

Result<Counts> dead_letters_by_pipeline(Store& store) {
  return count(store, "SELECT pipeline, count(*) FROM weir_dead_letters GROUP BY pipeline", {});
}

Result<Counts> dead_letters_by_component(Store& store, const std::string& pipeline) {
  return count(store,
               "SELECT component, count(*) FROM weir_dead_letters WHERE pipeline = $1 GROUP BY component",
               {pipeline});
}

}  // namespace weir::state
