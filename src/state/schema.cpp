#include "state/schema.hpp"

#include <array>

namespace weir::state {
namespace {

// A store's version is how many of these it has had, so add to the end and never edit one.
// {id} is a primary key that the database counts up and never reuses.
constexpr std::array migrations{
    R"(
CREATE TABLE weir_changes (counter BIGINT NOT NULL);
INSERT INTO weir_changes VALUES (0);

CREATE TABLE weir_dead_letters (
  id {id},
  pipeline TEXT NOT NULL,
  run TEXT NOT NULL,
  component TEXT NOT NULL,
  document TEXT NOT NULL);
CREATE INDEX weir_dead_letters_by_pipeline ON weir_dead_letters (pipeline, id);

CREATE TABLE weir_positions (
  owner TEXT NOT NULL,
  name BYTEA NOT NULL,
  position BYTEA NOT NULL,
  PRIMARY KEY (owner, name));

CREATE TABLE weir_processes (
  id TEXT PRIMARY KEY,
  host TEXT NOT NULL,
  pid BIGINT NOT NULL,
  command TEXT NOT NULL,
  pipelines TEXT NOT NULL,
  started_ms BIGINT NOT NULL,
  renewed_ms BIGINT NOT NULL,
  ended BIGINT NOT NULL,
  metrics TEXT NOT NULL);
)",
    R"(
CREATE TABLE weir_runs (
  id TEXT PRIMARY KEY,
  kind TEXT NOT NULL,
  state TEXT NOT NULL,
  reason TEXT NOT NULL,
  opened_ms BIGINT NOT NULL,
  expires_ms BIGINT NOT NULL);

CREATE TABLE weir_participants (
  run TEXT NOT NULL,
  process TEXT NOT NULL,
  name TEXT NOT NULL,
  state TEXT NOT NULL,
  detail TEXT NOT NULL,
  PRIMARY KEY (run, process, name));

CREATE TABLE weir_twins (place TEXT PRIMARY KEY);

CREATE TABLE weir_twin_uses (
  run TEXT NOT NULL,
  address TEXT NOT NULL,
  place TEXT NOT NULL,
  file TEXT NOT NULL,
  PRIMARY KEY (run, address, file));
)",
    R"(
CREATE TABLE weir_reports (
  run TEXT PRIMARY KEY,
  kind TEXT NOT NULL,
  verdict TEXT NOT NULL,
  as_text TEXT NOT NULL,
  as_json TEXT NOT NULL,
  as_junit TEXT NOT NULL,
  saved_ms BIGINT NOT NULL);

CREATE TABLE weir_run_notes (
  run TEXT NOT NULL,
  opened_ms BIGINT NOT NULL,
  name TEXT NOT NULL,
  note TEXT NOT NULL,
  PRIMARY KEY (run, opened_ms, name));
)",
    R"(
CREATE TABLE weir_flags (
  name TEXT NOT NULL,
  version BIGINT NOT NULL,
  previous BIGINT NOT NULL,
  time_ms BIGINT NOT NULL,
  reason TEXT NOT NULL,
  definition TEXT NOT NULL,
  PRIMARY KEY (name, version));
)",
    R"(
CREATE TABLE weir_mirror_jobs (
  run TEXT PRIMARY KEY,
  plan TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  attempt BIGINT NOT NULL,
  events BIGINT NOT NULL,
  done BIGINT NOT NULL,
  unreadable TEXT NOT NULL,
  started_ms BIGINT NOT NULL);

CREATE TABLE weir_mirror_turns (
  run TEXT NOT NULL,
  number BIGINT NOT NULL,
  done BIGINT NOT NULL,
  result BYTEA NOT NULL,
  events BYTEA NOT NULL,
  PRIMARY KEY (run, number));

CREATE TABLE weir_outcomes (
  id {id},
  run TEXT NOT NULL,
  affinity TEXT NOT NULL,
  outcomes TEXT NOT NULL);
)",
    R"(
CREATE TABLE weir_taps (
  id TEXT PRIMARY KEY,
  pipeline TEXT NOT NULL,
  component TEXT NOT NULL,
  run TEXT NOT NULL,
  rate BIGINT NOT NULL,
  expires_ms BIGINT NOT NULL);

CREATE TABLE weir_tap_messages (id {id}, tap TEXT NOT NULL, kind BIGINT NOT NULL, text TEXT NOT NULL);
)",
    R"(
CREATE TABLE weir_incidents (
  id TEXT PRIMARY KEY,
  scope TEXT NOT NULL,
  since_us BIGINT NOT NULL,
  until_us BIGINT NOT NULL,
  expires_ms BIGINT NOT NULL,
  document TEXT NOT NULL);

CREATE TABLE weir_incident_services (
  incident TEXT NOT NULL,
  service BYTEA NOT NULL,
  PRIMARY KEY (incident, service));

CREATE TABLE weir_incident_parts (
  scope TEXT NOT NULL,
  origin TEXT NOT NULL,
  window_us BIGINT NOT NULL,
  calls BIGINT NOT NULL,
  revision BIGINT NOT NULL,
  saved_ms BIGINT NOT NULL,
  document TEXT NOT NULL,
  PRIMARY KEY (scope, origin, window_us));
)",
    R"(
ALTER TABLE weir_processes ADD COLUMN outlines TEXT NOT NULL DEFAULT '[]';

CREATE TABLE weir_tokens (name TEXT PRIMARY KEY, token TEXT NOT NULL);

CREATE TABLE weir_load_samples (
  run TEXT NOT NULL,
  second BIGINT NOT NULL,
  generator BIGINT NOT NULL,
  document TEXT NOT NULL,
  PRIMARY KEY (run, second, generator));

CREATE TABLE weir_file_reports (
  id TEXT PRIMARY KEY,
  customer TEXT NOT NULL,
  file TEXT NOT NULL,
  codes TEXT NOT NULL,
  finished_ms BIGINT NOT NULL,
  document TEXT NOT NULL);
CREATE INDEX weir_file_reports_by_time ON weir_file_reports (finished_ms, id);
)",
    R"(
INSERT INTO weir_twins (place) SELECT replace(place, '#public.', '#') FROM weir_twins
  WHERE place LIKE 'postgres%#public.%' ON CONFLICT DO NOTHING;
UPDATE weir_twin_uses SET place = replace(place, '#public.', '#') WHERE place LIKE 'postgres%';
)",
};

constexpr auto latest = std::ssize(migrations);

Result<int64_t> read_version(sql::Connection& connection) {
  const int64_t version = WEIR_TRY(connection.query_integer("SELECT max(version) FROM weir_migrations"));
  if (version > latest) {
    return config_error(
        "a newer weir has taken it to schema version {}, and this one knows only up to {}; upgrade weir, or "
        "name another store with --state",
        version, latest);
  }
  return version;
}

}  // namespace

Status migrate(sql::Connection& connection) {
  // A new store has no table to read, which is a `fatal` error.
  const Result<int64_t> seen = read_version(connection);
  if (seen == latest) return {};
  if (!seen && seen.error().kind != ErrorKind::fatal) return Failure(seen.error());

  const bool postgres = connection.dialect() == sql::Connection::Dialect::postgres;
  const std::string_view id =
      postgres ? "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY" : "INTEGER PRIMARY KEY AUTOINCREMENT";
  return connection.transaction([&] -> Status {
    if (postgres) WEIR_TRY(connection.script("SELECT pg_advisory_xact_lock(hashtext('weir_migrations'))"));
    WEIR_TRY(connection.script("CREATE TABLE IF NOT EXISTS weir_migrations (version BIGINT PRIMARY KEY)"));
    for (int64_t version = WEIR_TRY(read_version(connection)); version < latest; ++version) {
      WEIR_TRY(connection.script(fmt::format(fmt::runtime(migrations.at(version)), fmt::arg("id", id))));
      WEIR_TRY(connection.execute("INSERT INTO weir_migrations VALUES ($1)", {version + 1}));
    }
    return {};
  });
}

}  // namespace weir::state
