#include "state/taps.hpp"

#include "state/changes.hpp"
#include "state/processes.hpp"

namespace weir::state {

Status save_tap(Store& store, const Tap& tap) {
  constexpr int64_t lease_ms = 5000;
  return store.use(Store::Channel::control, [&](sql::Connection& connection) {
    return connection.transaction([&] -> Status {
      WEIR_TRY(announce_change(connection));
      return connection.execute(fmt::format("INSERT INTO weir_taps (id, pipeline, component, run, rate, "
                                            "expires_ms) VALUES ($1, $2, $3, $4, $5, {} + $6) "
                                            "ON CONFLICT (id) DO UPDATE SET expires_ms = excluded.expires_ms",
                                            now_ms(connection)),
                                {tap.id, tap.pipeline, tap.component, tap.run, tap.rate, lease_ms});
    });
  });
}

Status remove_tap(Store& store, const std::string& id) {
  return store.use(Store::Channel::durable, [&](sql::Connection& connection) -> Status {
    WEIR_TRY(connection.execute(
        fmt::format("DELETE FROM weir_taps WHERE id = $1 OR expires_ms <= {}", now_ms(connection)), {id}));
    return connection.execute("DELETE FROM weir_tap_messages WHERE tap NOT IN (SELECT id FROM weir_taps)",
                              {});
  });
}

Result<std::vector<Tap>> live_taps(Store& store) {
  std::vector<Tap> taps;
  WEIR_TRY(store.use(Store::Channel::control, [&](sql::Connection& connection) {
    return connection.query(
        fmt::format("SELECT id, pipeline, component, run, rate FROM weir_taps WHERE expires_ms > {}",
                    now_ms(connection)),
        {}, [&](sql::Fields row) {
          taps.emplace_back(std::string(row[0].bytes), std::string(row[1].bytes), std::string(row[2].bytes),
                            std::string(row[3].bytes), row[4].integer);
          return true;
        });
  }));
  return taps;
}

Status send_to_tap(Store& store, const std::string& id, std::span<const TapMessage> messages) {
  return store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.transaction([&] -> Status {
      for (const TapMessage& message : messages) {
        WEIR_TRY(connection.execute("INSERT INTO weir_tap_messages (tap, kind, text) VALUES ($1, $2, $3)",
                                    {id, static_cast<int64_t>(message.kind), message.text}));
      }
      return {};
    });
  });
}

Result<std::vector<TapMessage>> take_from_tap(Store& store, const std::string& id) {
  std::vector<TapMessage> messages;
  WEIR_TRY(store.use(Store::Channel::control, [&](sql::Connection& connection) -> Status {
    int64_t last = 0;
    WEIR_TRY(connection.query("SELECT id, kind, text FROM weir_tap_messages WHERE tap = $1 ORDER BY id", {id},
                              [&](sql::Fields row) {
                                last = row[0].integer;
                                messages.emplace_back(static_cast<TapMessage::Kind>(row[1].integer),
                                                      std::string(row[2].bytes));
                                return true;
                              }));
    return last == 0
               ? Status()
               : connection.execute("DELETE FROM weir_tap_messages WHERE tap = $1 AND id <= $2", {id, last});
  }));
  return messages;
}

}  // namespace weir::state
