#include "state/twins.hpp"

#include "state/changes.hpp"
#include "state/processes.hpp"

namespace weir::state {

Result<bool> owns_twin(Store& store, const std::string& place) {
  return WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
           return connection.query_integer("SELECT count(*) FROM weir_twins WHERE place = $1", {place});
         })) > 0;
}

Status set_twin_owned(Store& store, const std::string& place, bool owned) {
  return store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.execute(owned ? "INSERT INTO weir_twins (place) VALUES ($1) ON CONFLICT DO NOTHING"
                                    : "DELETE FROM weir_twins WHERE place = $1",
                              {place});
  });
}

Status add_twin_use(Store& store, const TwinUse& use, bool exclusive) {
  std::string other;
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.transaction([&] -> Status {
      if (exclusive) {
        WEIR_TRY(announce_change(connection));  // for its lock: two runs must not both find the place free
        WEIR_TRY(connection.query(
            fmt::format("SELECT run FROM weir_twin_uses JOIN weir_runs ON id = run WHERE place = $1 "
                        "AND run <> $2 AND state = 'open' AND expires_ms > {}",
                        now_ms(connection)),
            {use.place, use.run}, [&](sql::Fields row) {
              other = row[0].bytes;
              return true;
            }));
        if (!other.empty()) return {};
      }
      return connection.execute(
          "INSERT INTO weir_twin_uses (run, address, place, file) VALUES ($1, $2, $3, $4) ON CONFLICT DO "
          "NOTHING",
          {use.run, use.address, use.place, use.file});
    });
  }));
  if (other.empty()) return {};
  return fatal(
      "{} can hold one open run at a time, and {} is using it; wait, or end that with `weir kill {}`",
      use.place, other, other);
}

Result<std::vector<TwinUse>> twin_uses(Store& store, const std::string& run) {
  std::vector<TwinUse> uses;
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.query(
        "SELECT address, place, file FROM weir_twin_uses WHERE run = $1 ORDER BY address, file", {run},
        [&](sql::Fields row) {
          uses.emplace_back(run, std::string(row[0].bytes), std::string(row[1].bytes),
                            std::string(row[2].bytes));
          return true;
        });
  }));
  return uses;
}

Status remove_twin_use(Store& store, const std::string& run, const std::string& address) {
  return store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.execute("DELETE FROM weir_twin_uses WHERE run = $1 AND address = $2", {run, address});
  });
}

Result<std::vector<std::string>> runs_in_twin(Store& store, const std::string& place,
                                              std::optional<Duration> ended_ago) {
  std::vector<std::string> runs;
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.query(
        fmt::format("SELECT DISTINCT run, {} - expires_ms FROM weir_twin_uses JOIN weir_runs ON id = run "
                    "WHERE place = $1",
                    now_ms(connection)),
        {place}, [&](sql::Fields row) {
          if (!ended_ago || row[1].integer > to_milliseconds(*ended_ago)) runs.emplace_back(row[0].bytes);
          return true;
        });
  }));
  return runs;
}

Result<std::vector<std::string>> unpurged_runs(Store& store, Duration ended_ago) {
  std::vector<std::string> runs;
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.query(
        fmt::format(
            "SELECT DISTINCT run FROM weir_twin_uses JOIN weir_runs ON id = run WHERE expires_ms < {} - $1",
            now_ms(connection)),
        {to_milliseconds(ended_ago)}, [&](sql::Fields row) {
          runs.emplace_back(row[0].bytes);
          return true;
        });
  }));
  return runs;
}

Result<int64_t> remove_run_data(Store& store, const std::string& run) {
  return store.use(Store::Channel::durable, [&](sql::Connection& connection) -> Result<int64_t> {
    const int64_t letters =
        WEIR_TRY(connection.query_integer("SELECT count(*) FROM weir_dead_letters WHERE run = $1", {run}));
    WEIR_TRY(connection.execute("DELETE FROM weir_dead_letters WHERE run = $1", {run}));
    WEIR_TRY(connection.execute(
        "DELETE FROM weir_positions WHERE substr(owner, length(owner) - length(CAST($1 AS TEXT)) + 1) = $1",
        {"@" + run}));
    return letters;
  });
}

}  // namespace weir::state
