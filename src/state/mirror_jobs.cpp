#include "state/mirror_jobs.hpp"

#include <zstd.h>

#include "state/processes.hpp"

namespace weir::state {
namespace {

constexpr auto durable = Store::Channel::durable;
constexpr size_t kept_jobs = 10;

std::string packed(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  frame.resize(size);
  return frame;
}

Result<std::string> unpacked(std::string_view frame) {
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  std::string bytes(size <= UINT32_MAX ? size : 0, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) == size) return bytes;
  return fatal("a mirror job's events in the state store are damaged; start a new run");
}

Status remove_old_jobs(sql::Connection& connection, const std::string& plan) {
  std::vector<std::string> runs;
  WEIR_TRY(connection.query("SELECT run FROM weir_mirror_jobs WHERE plan = $1 ORDER BY started_ms DESC",
                            {plan}, [&](sql::Fields row) {
                              runs.emplace_back(row[0].bytes);
                              return true;
                            }));
  for (size_t i = kept_jobs; i < runs.size(); ++i) {
    for (const std::string_view table : {"weir_mirror_turns", "weir_mirror_jobs", "weir_outcomes"})
      WEIR_TRY(connection.execute(fmt::format("DELETE FROM {} WHERE run = $1", table), {runs[i]}));
  }
  return {};
}

}  // namespace

Status save_mirror_job(Store& store, const MirrorJob& job) {
  return store.use(durable, [&](sql::Connection& connection) {
    return connection.transaction([&] -> Status {
      WEIR_TRY(connection.execute(
          fmt::format("INSERT INTO weir_mirror_jobs VALUES ($1, $2, $3, $4, $5, 0, $6, {}) "
                      "ON CONFLICT (run) DO UPDATE SET attempt = $4, events = $5, unreadable = $6",
                      now_ms(connection)),
          {job.run, job.plan, job.fingerprint, job.attempt, job.events.value_or(-1), job.unreadable}));
      return remove_old_jobs(connection, job.plan);
    });
  });
}

Result<std::vector<MirrorJob>> mirror_jobs(Store& store) {
  std::vector<MirrorJob> jobs;
  WEIR_TRY(store.use(durable, [&](sql::Connection& connection) {
    return connection.query(
        "SELECT run, plan, fingerprint, attempt, events, done, unreadable FROM weir_mirror_jobs "
        "ORDER BY started_ms DESC",
        {}, [&](sql::Fields row) {
          const auto text = [&](size_t index) { return std::string(row[index].bytes); };
          jobs.push_back({text(0), text(1), text(2), row[3].integer,
                          row[4].integer < 0 ? std::nullopt : std::optional(row[4].integer), row[5].integer,
                          text(6)});
          return true;
        });
  }));
  return jobs;
}

Status clear_mirror_turns(Store& store, const std::string& run) {
  return store.use(durable, [&](sql::Connection& connection) {
    return connection.execute("DELETE FROM weir_mirror_turns WHERE run = $1", {run});
  });
}

Status add_mirror_turn(Store& store, const std::string& run, int64_t number, std::string_view events) {
  const std::string no_result = packed("");
  const std::string frame = packed(events);
  return store.use(durable, [&](sql::Connection& connection) {
    return connection.execute("INSERT INTO weir_mirror_turns VALUES ($1, $2, 0, $3, $4)",
                              {run, number, sql::Field::of_blob(no_result), sql::Field::of_blob(frame)});
  });
}

Status finish_mirror_turn(Store& store, const std::string& run, int64_t number, const MirrorTurn& turn,
                          int64_t event_count) {
  const std::string result = packed(turn.result);
  const std::string events = packed(turn.events);
  return store.use(durable, [&](sql::Connection& connection) {
    return connection.transaction([&] -> Status {
      WEIR_TRY(connection.execute(
          "UPDATE weir_mirror_turns SET done = 1, result = $3, events = $4 WHERE run = $1 AND number = $2",
          {run, number, sql::Field::of_blob(result), sql::Field::of_blob(events)}));
      return connection.execute("UPDATE weir_mirror_jobs SET done = done + $2 WHERE run = $1",
                                {run, event_count});
    });
  });
}

Result<int64_t> finished_mirror_turns(Store& store, const std::string& run) {
  return store.use(durable, [&](sql::Connection& connection) {
    return connection.query_integer("SELECT count(*) FROM weir_mirror_turns WHERE run = $1 AND done = 1",
                                    {run});
  });
}

Result<std::optional<MirrorTurn>> find_mirror_turn(Store& store, const std::string& run, int64_t number) {
  std::optional<MirrorTurn> frames;
  WEIR_TRY(store.use(durable, [&](sql::Connection& connection) {
    return connection.query("SELECT events, result FROM weir_mirror_turns WHERE run = $1 AND number = $2",
                            {run, number}, [&](sql::Fields row) {
                              frames = {std::string(row[0].bytes), std::string(row[1].bytes)};
                              return true;
                            });
  }));
  if (frames) {
    frames->events = WEIR_TRY(unpacked(frames->events));
    frames->result = WEIR_TRY(unpacked(frames->result));
  }
  return frames;
}

}  // namespace weir::state
