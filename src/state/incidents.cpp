#include "state/incidents.hpp"

#include <algorithm>

namespace weir::state {
namespace {

using sql::Connection;

// An outage must not stall a diagnosis, and what is lost with the power is counted again.
constexpr auto channel = Store::Channel::control;

int64_t now_ms() { return Clock::system().epoch_ms(); }

// PostgreSQL's text cannot hold every name.
sql::Field as_bytes(std::string_view name) { return sql::Field::of_blob(name); }

Status remove(Connection& connection, const std::string& id) {
  WEIR_TRY(connection.execute("DELETE FROM weir_incident_services WHERE incident = $1", {id}));
  return connection.execute("DELETE FROM weir_incidents WHERE id = $1", {id});
}

Result<std::vector<std::string>> texts_of(Connection& connection, std::string_view query,
                                          std::initializer_list<sql::Field> parameters) {
  std::vector<std::string> texts;
  WEIR_TRY(connection.query(query, parameters, [&](sql::Fields row) {
    texts.emplace_back(row[0].bytes);
    return true;
  }));
  return texts;
}

Status replace(Connection& connection, const StoredIncident& incident,
               FunctionRef<std::string(const std::string&)> document) {
  if (connection.dialect() == Connection::Dialect::postgres)
    WEIR_TRY(connection.script("SELECT pg_advisory_xact_lock(hashtext('weir_incidents'))"));
  for (const std::string& id :
       WEIR_TRY(texts_of(connection, "SELECT id FROM weir_incidents WHERE expires_ms < $1", {now_ms()})))
    WEIR_TRY(remove(connection, id));

  constexpr int64_t nearness_us = 10'000'000;  // instances first see different requests
  std::vector<std::string> same;
  WEIR_TRY(connection.query(
      "SELECT id, service FROM weir_incidents LEFT JOIN weir_incident_services ON incident = id "
      "WHERE id = $1 OR (scope = $2 AND since_us <= $3 AND until_us >= $4) ORDER BY since_us, id",
      {incident.id, incident.scope, incident.until_us + nearness_us, incident.since_us - nearness_us},
      [&](sql::Fields row) {
        if (row[0].bytes == incident.id || (!incident.services.empty() && row[1].bytes == incident.at_fault))
          same.emplace_back(row[0].bytes);
        return true;
      }));
  same.erase(std::ranges::unique(same).begin(), same.end());
  for (const std::string& id : same) WEIR_TRY(remove(connection, id));

  const std::string& id = same.empty() ? incident.id : same.front();
  WEIR_TRY(connection.execute("INSERT INTO weir_incidents VALUES ($1, $2, $3, $4, $5, $6)",
                              {id, incident.scope, incident.since_us, incident.until_us,
                               now_ms() + to_milliseconds(incident.keep), document(id)}));
  for (const std::string& service : incident.services)
    WEIR_TRY(
        connection.execute("INSERT INTO weir_incident_services VALUES ($1, $2)", {id, as_bytes(service)}));
  return {};
}

}  // namespace

Status save_incident(Store& store, const StoredIncident& incident,
                     FunctionRef<std::string(const std::string& id)> document) {
  return store.use(channel, [&](Connection& connection) {
    return connection.transaction([&] { return replace(connection, incident, document); });
  });
}

Result<std::vector<std::string>> find_incidents(Store& store, const IncidentQuery& query) {
  return store.use(Store::Channel::durable, [&](Connection& connection) {
    return texts_of(
        connection,
        "SELECT document FROM weir_incidents WHERE expires_ms >= $1 AND until_us >= $2 AND since_us <= $3 "
        "AND (0 = $4 OR id IN (SELECT incident FROM weir_incident_services WHERE service = $5)) "
        "AND $6 IN ('', id) ORDER BY since_us, id",
        {now_ms(), query.since_us, query.until_us, std::ssize(query.service), as_bytes(query.service),
         query.id});
  });
}

Status save_incident_parts(Store& store, const std::string& scope, std::span<const IncidentPart> parts) {
  return store.use(channel, [&](Connection& connection) {
    return connection.transaction([&] -> Status {
      for (const IncidentPart& part : parts) {
        WEIR_TRY(connection.execute(
            "INSERT INTO weir_incident_parts VALUES ($1, $2, $3, $4, $5, $6, $7) "
            "ON CONFLICT (scope, origin, window_us) DO UPDATE SET calls = excluded.calls, "
            "revision = excluded.revision, saved_ms = excluded.saved_ms, document = excluded.document "
            "WHERE excluded.calls >= weir_incident_parts.calls",
            {scope, part.partition, part.window_us, part.calls, part.revision, now_ms(), part.document}));
      }
      return {};
    });
  });
}

Result<std::vector<IncidentPart>> load_incident_parts(Store& store, const std::string& scope,
                                                      PartRevisions& known) {
  std::vector<IncidentPart> parts;
  PartRevisions loaded;
  WEIR_TRY(store.use(channel, [&](Connection& connection) -> Status {
    WEIR_TRY(connection.query(
        "SELECT origin, window_us, calls, revision FROM weir_incident_parts WHERE scope = $1", {scope},
        [&](sql::Fields row) {
          parts.emplace_back(std::string(row[0].bytes), row[1].integer, row[2].integer, row[3].integer);
          return true;
        }));
    for (IncidentPart& part : parts) {
      const auto before = known.find({part.partition, part.window_us});
      loaded[{part.partition, part.window_us}] = part.revision;
      if (before != known.end() && before->second == part.revision) continue;
      const std::vector<std::string> documents = WEIR_TRY(texts_of(
          connection,
          "SELECT document FROM weir_incident_parts WHERE scope = $1 AND origin = $2 AND window_us = $3",
          {scope, part.partition, part.window_us}));
      if (!documents.empty()) part.document = documents.front();
    }
    return {};
  }));
  known = std::move(loaded);
  return parts;
}

Status drop_incident_parts(Store& store, const std::string& scope, Duration age) {
  return store.use(channel, [&](Connection& connection) {
    return connection.execute(
        "DELETE FROM weir_incident_parts WHERE (scope = $1 AND saved_ms < $2) OR saved_ms < $3",
        {scope, now_ms() - to_milliseconds(age), now_ms() - to_milliseconds(std::chrono::days(1))});
  });
}

}  // namespace weir::state
