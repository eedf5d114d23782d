#include "state/runs.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>

#include "base/secret.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "state/changes.hpp"
#include "state/processes.hpp"

namespace weir::state {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::string_view, 4> run_states{"open", "closed", "killed", "expired"};
constexpr std::array<std::string_view, 4> participant_states{"preparing", "ready", "failed", "stopped"};
constexpr size_t longest_id = 100;

bool fits_an_id(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_' || c == '.';
}

template <class State>
State state_named(std::span<const std::string_view> names, std::string_view name) {
  return static_cast<State>(std::min(std::ranges::find(names, name) - names.begin(), std::ssize(names) - 1));
}

// `condition` may use $1, which is `id`.
Result<std::vector<Run>> select_runs(sql::Connection& connection, std::string_view condition,
                                     const std::string& id = {}) {
  std::vector<Run> runs;
  const auto read = [&](sql::Fields row) {
    Run& run = runs.emplace_back(std::string(row[0].bytes), std::string(row[1].bytes),
                                 state_named<Run::State>(run_states, row[2].bytes), std::string(row[3].bytes),
                                 row[4].integer);
    if (run.state == Run::State::open)
      run.lease_left = std::chrono::milliseconds(std::max<int64_t>(0, row[5].integer));
    if (run.state == Run::State::open && run.lease_left == 0s) run.state = Run::State::expired;
    return true;
  };
  const std::string query = fmt::format(
      "SELECT id, kind, state, reason, opened_ms, expires_ms - {} FROM weir_runs WHERE {} ORDER BY "
      "opened_ms, id",
      now_ms(connection), condition);
  WEIR_TRY(condition.contains("$1") ? connection.query(query, {id}, read)
                                    : connection.query(query, {}, read));
  return runs;
}

std::string is_open(const sql::Connection& connection) {
  return fmt::format("state = 'open' AND expires_ms > {}", now_ms(connection));
}

Result<bool> renew(sql::Connection& connection, const std::string& id, Duration lease) {
  return WEIR_TRY(connection.query_integer(
             fmt::format(
                 "UPDATE weir_runs SET expires_ms = {} + $2 WHERE id = $1 AND {} RETURNING CAST(1 AS BIGINT)",
                 now_ms(connection), is_open(connection)),
             {id, to_milliseconds(lease)})) == 1;
}

Result<std::vector<Participant>> participants_of(Store& store, const std::string& run,
                                                 const std::vector<Process>& live) {
  std::vector<Participant> found;
  WEIR_TRY(store.use(Store::Channel::control, [&](sql::Connection& connection) {
    return connection.query(
        "SELECT name, state, detail, process, coalesce(host, ''), coalesce(pid, 0) FROM weir_participants "
        "LEFT JOIN weir_processes ON id = process WHERE run = $1 ORDER BY name, process",
        {run}, [&](sql::Fields row) {
          found.emplace_back(std::string(row[0].bytes),
                             state_named<Participant::State>(participant_states, row[1].bytes),
                             std::string(row[2].bytes), std::string(row[3].bytes), std::string(row[4].bytes),
                             row[5].integer, std::ranges::contains(live, row[3].bytes, &Process::id));
          return true;
        });
  }));
  return found;
}

// A process that is gone has stopped, whatever it said last.
bool is_at_work(const Participant& participant) { return participant.alive && participant.active(); }

std::vector<Participant> without_processes(std::vector<Participant> participants) {
  std::erase_if(participants, [](const Participant& participant) { return participant.name.empty(); });
  return participants;
}

}  // namespace

std::string_view name_of(Run::State state) { return run_states.at(static_cast<size_t>(state)); }
std::string_view name_of(Participant::State state) {
  return participant_states.at(static_cast<size_t>(state));
}

std::string Participant::describe() const { return fmt::format("{} ({}, pid {})", name, host, pid); }

std::string new_run_id(std::string_view name) {
  std::string prefix(name.substr(0, longest_id / 2));
  std::ranges::replace_if(prefix, [](char c) { return !fits_an_id(c) || c == '.'; }, '-');
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return fmt::format("{}-{:%Y%m%d-%H%M%S}-{:04x}", prefix, now, std::random_device()() & 0xffff);
}

Result<Run> open_run(Store& store, const std::string& id, std::string_view kind, Duration lease) {
  if (id.empty() || id.size() > longest_id || id.starts_with('.') || !std::ranges::all_of(id, fits_an_id)) {
    return config_error(
        "\"{}\" cannot name a run; use up to {} letters, digits, -, _ and ., with no dot first", id,
        longest_id);
  }
  const bool winding_down = std::ranges::any_of(WEIR_TRY(await_stop(store, id, 0s)), is_at_work);
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.transaction([&] -> Status {
      WEIR_TRY(announce_change(connection));  // first, because it also locks out anyone else who opens a run
      if (WEIR_TRY(renew(connection, id, lease))) return {};
      if (winding_down)
        return fatal("run {} has ended and is still stopping; try again, or use another name", id);
      WEIR_TRY(connection.execute("DELETE FROM weir_participants WHERE run = $1", {id}));
      WEIR_TRY(connection.execute("DELETE FROM weir_runs WHERE id = $1", {id}));
      return connection.execute(
          fmt::format("INSERT INTO weir_runs (id, kind, state, reason, opened_ms, expires_ms) "
                      "VALUES ($1, $2, 'open', '', {0}, {0} + $3)",
                      now_ms(connection)),
          {id, kind, to_milliseconds(lease)});
    });
  }));
  return WEIR_TRY(find_run(store, id)).value_or(Run{.id = id, .state = Run::State::expired});
}

Result<bool> renew_run(Store& store, const std::string& id, Duration lease) {
  return store.use(Store::Channel::control,
                   [&](sql::Connection& connection) { return renew(connection, id, lease); });
}

Result<bool> end_run(Store& store, const std::string& id, Run::State how, std::string_view reason) {
  bool ended = false;
  WEIR_TRY(store.use(Store::Channel::control, [&](sql::Connection& connection) {
    return connection.transaction([&] -> Status {
      WEIR_TRY(announce_change(connection));
      ended =
          WEIR_TRY(connection.query_integer(fmt::format("UPDATE weir_runs SET state = $2, reason = $3 WHERE "
                                                        "id = $1 AND {} RETURNING CAST(1 AS BIGINT)",
                                                        is_open(connection)),
                                            {id, name_of(how), reason})) == 1;
      return {};
    });
  }));
  return ended;
}

Result<std::vector<Run>> all_runs(Store& store) {
  return store.use(Store::Channel::durable,
                   [](sql::Connection& connection) { return select_runs(connection, "1 = 1"); });
}

Result<std::vector<Run>> open_runs(Store& store) {
  return store.use(Store::Channel::control,
                   [](sql::Connection& connection) { return select_runs(connection, is_open(connection)); });
}

Result<std::optional<Run>> find_run(Store& store, const std::string& id) {
  const auto runs = WEIR_TRY(store.use(Store::Channel::control, [&](sql::Connection& connection) {
    return select_runs(connection, "id = $1", id);
  }));
  return runs.empty() ? std::nullopt : std::optional(runs.front());
}

Status save_participant(Store& store, const std::string& run, const std::string& process,
                        const Participant& participant) {
  return store.use(Store::Channel::control, [&](sql::Connection& connection) {
    return connection.execute(
        "INSERT INTO weir_participants (run, process, name, state, detail) VALUES ($1, $2, $3, $4, $5) "
        "ON CONFLICT (run, process, name) DO UPDATE SET state = excluded.state, detail = excluded.detail",
        {run, process, participant.name, name_of(participant.state), printable(redact(participant.detail))});
  });
}

Result<std::vector<Participant>> await_ready(Store& store, const std::string& run,
                                             const std::stop_token& cancel) {
  constexpr Duration timeout = 1min;
  for (const Instant deadline = Clock::system().now() + timeout;; std::this_thread::sleep_for(20ms)) {
    const auto live = WEIR_TRY(live_processes(store));
    auto participants = WEIR_TRY(participants_of(store, run, live));
    std::vector<std::string> awaited;
    for (const Process& process : live) {
      const bool seen = std::ranges::any_of(participants, [&](const Participant& one) {
        return one.process == process.id && one.name.empty();
      });
      if ((process.info.command == "run" || process.info.command == "flag serve") && !seen)
        awaited.push_back(fmt::format("pid {} on {}", process.pid, process.host));
    }
    std::erase_if(participants, [](const Participant& one) {
      return !one.alive || one.state == Participant::State::stopped;
    });
    for (const Participant& one : participants) {
      if (one.state == Participant::State::failed)
        return fatal("{} cannot serve the run: {}", one.describe(), one.detail);
      if (one.state == Participant::State::preparing) awaited.push_back(one.describe());
    }
    if (awaited.empty()) return participants;
    if (cancel.stop_requested()) return fatal("interrupted while waiting for {}", join(awaited, ", "));
    if (Clock::system().now() >= deadline) {
      return fatal("after {}, these are not ready for run {}: {}", format_duration(timeout), run,
                   join(awaited, ", "));
    }
  }
}

Result<std::vector<Participant>> await_stop(Store& store, const std::string& run, Duration timeout) {
  for (const Instant deadline = Clock::system().now() + timeout;; std::this_thread::sleep_for(10ms)) {
    auto participants = WEIR_TRY(participants_of(store, run, WEIR_TRY(live_processes(store))));
    if (std::ranges::none_of(participants, is_at_work) || Clock::system().now() >= deadline) {
      return without_processes(std::move(participants));
    }
  }
}

}  // namespace weir::state
