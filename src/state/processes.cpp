#include "state/processes.hpp"

#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "state/snapshot_json.hpp"

namespace weir::state {
namespace {

constexpr int64_t lease_ms = 5'000;
constexpr int64_t retention_ms = 3'600'000;

Result<Process> read_process(sql::Fields row) {
  Process process{.id = std::string(row[0].bytes),
                  .host = std::string(row[1].bytes),
                  .pid = row[2].integer,
                  .info = {.command = std::string(row[3].bytes), .outlines = std::string(row[6].bytes)},
                  .renewed_ms = row[7].integer};
  process.metrics = WEIR_TRY(snapshot_from_json(row[5].bytes));
  Arena arena;
  const Value pipelines = WEIR_TRY(parse_json(row[4].bytes, arena));
  if (!pipelines.is(Kind::array)) return fatal("the pipelines of process {} are not a list", process.id);
  for (const Value name : pipelines.elements(arena)) {
    if (name.is(Kind::string)) process.info.pipelines.emplace_back(name.text(arena));
  }
  return process;
}

// In `condition`, {} is the time and $1 the length of a lease.
Result<std::vector<Process>> select_processes(Store& store, std::string_view condition) {
  return store.use(Store::Channel::durable, [&](sql::Connection& connection) -> Result<std::vector<Process>> {
    std::vector<Result<Process>> rows;
    WEIR_TRY(connection.query(
        "SELECT id, host, pid, command, pipelines, metrics, outlines, renewed_ms FROM weir_processes WHERE " +
            fmt::format(fmt::runtime(condition), now_ms(connection)),
        {lease_ms}, [&](sql::Fields row) { return rows.emplace_back(read_process(row)).has_value(); }));
    std::vector<Process> processes;
    processes.reserve(rows.size());
    for (Result<Process>& row : rows) processes.push_back(WEIR_TRY(std::move(row)));
    return processes;
  });
}

}  // namespace

std::string_view now_ms(const sql::Connection& connection) {
  return connection.dialect() == sql::Connection::Dialect::postgres
             ? "CAST(extract(epoch FROM now()) * 1000 AS BIGINT)"
             : "CAST(unixepoch('subsec') * 1000 AS BIGINT)";
}

Status save_process(sql::Connection& connection, const Process& process) {
  std::vector<Value> pipelines;
  pipelines.reserve(process.info.pipelines.size());
  for (const std::string& name : process.info.pipelines) pipelines.push_back(Value::string_or_bytes(name));
  return connection.execute(
      fmt::format("INSERT INTO weir_processes "
                  "(id, host, pid, command, pipelines, ended, metrics, outlines, started_ms, renewed_ms) "
                  "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, {0}, {0}) ON CONFLICT (id) DO UPDATE SET "
                  "pipelines = excluded.pipelines, outlines = excluded.outlines, "
                  "ended = excluded.ended, metrics = excluded.metrics, renewed_ms = excluded.renewed_ms",
                  now_ms(connection)),
      {process.id, process.host, process.pid, process.info.command, to_json(Value::array(pipelines)),
       int64_t{process.ended ? 1 : 0}, snapshot_to_json(process.metrics), process.info.outlines});
}

Status prune_processes(sql::Connection& connection) {
  return connection.execute(
      fmt::format("DELETE FROM weir_processes WHERE renewed_ms < {} - $1", now_ms(connection)),
      {retention_ms});
}

Result<std::vector<Process>> live_processes(Store& store) {
  return select_processes(store, "ended = 0 AND renewed_ms >= {} - $1 ORDER BY started_ms, id");
}

Result<std::vector<Process>> ended_processes(Store& store) {
  auto processes = WEIR_TRY(select_processes(
      store,
      "command = 'run' AND (ended = 1 OR renewed_ms < {} - $1) ORDER BY renewed_ms DESC, id LIMIT 100"));
  for (Process& process : processes) process.ended = true;
  return processes;
}

}  // namespace weir::state
