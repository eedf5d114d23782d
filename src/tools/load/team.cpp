#include "tools/load/team.hpp"

#include <algorithm>
#include <thread>

#include "state/processes.hpp"

namespace weir::tools::load {
namespace {

using namespace std::chrono_literals;
using Channel = state::Store::Channel;

constexpr Duration time_to_join = 2min;

}  // namespace

Result<Team> Team::join(state::Store& store, const state::Run& run, const std::string& process, size_t size,
                        const std::string& terms) {
  Team team(store, run);
  WEIR_TRY(team.post("terms/", terms));
  if (WEIR_TRY(team.notes("terms")) != std::vector{terms})
    return config_error("run {} is under way with another plan, or another number of generators", run.id);
  for (size_t index = 0; index < size; ++index) {
    team.share_ = {index, size};
    if (WEIR_TRY(team.post(fmt::format("member/{}", index), process))) return team;
  }
  return config_error("run {} has all its generators already; choose another name", run.id);
}

// False if there is a note of this name already.
Result<bool> Team::post(const std::string& name, const std::string& note) const {
  return WEIR_TRY(store_->use(Channel::durable, [&](sql::Connection& connection) {
           return connection.query_integer(
               "INSERT INTO weir_run_notes (run, opened_ms, name, note) VALUES ($1, $2, $3, $4) "
               "ON CONFLICT DO NOTHING RETURNING CAST(1 AS BIGINT)",
               {run_.id, run_.opened_ms, name, note});
         })) == 1;
}

Result<std::vector<std::string>> Team::notes(const std::string& topic) const {
  std::vector<std::string> found;
  const std::string pattern = topic + "/%";
  WEIR_TRY(store_->use(Channel::durable, [&](sql::Connection& connection) {
    return connection.query(
        "SELECT note FROM weir_run_notes WHERE run = $1 AND opened_ms = $2 AND name LIKE $3",
        {run_.id, run_.opened_ms, pattern}, [&](sql::Fields row) {
          found.emplace_back(row[0].bytes);
          return true;
        });
  }));
  return found;
}

Result<int64_t> Team::database_ms() const {
  return store_->use(Channel::durable, [](sql::Connection& connection) {
    return connection.query_integer(fmt::format("SELECT {}", state::now_ms(connection)));
  });
}

Status Team::check_alive() const {
  const auto members = WEIR_TRY(notes("member"));
  if (members.size() < share_.of &&
      WEIR_TRY(database_ms()) - run_.opened_ms > to_milliseconds(time_to_join)) {
    return fatal("only {} of {} generators joined within {}", members.size(), share_.of,
                 format_duration(time_to_join));
  }
  const auto live = WEIR_TRY(state::live_processes(*store_));
  for (const std::string& member : members) {
    if (!std::ranges::contains(live, member, &state::Process::id)) return fatal("another generator has gone");
  }
  return {};
}

Result<std::vector<std::string>> Team::exchange(const std::string& note, const Halt& halt, Duration grace) {
  if (share_.of == 1) return std::vector{note};
  const std::string topic = fmt::format("meeting-{}", meetings_++);
  WEIR_TRY(post(fmt::format("{}/{}", topic, share_.index), note));
  Instant deadline = Instant::max();
  for (size_t polls = 1;; ++polls, std::this_thread::sleep_for(20ms)) {
    // Asked first: one that has left its note may leave.
    const Status alive = polls % 100 == 0 ? check_alive() : Status();
    auto all = WEIR_TRY(notes(topic));
    if (all.size() == share_.of) return all;
    WEIR_TRY(alive);
    if (halt.token().stop_requested()) deadline = std::min(deadline, Clock::system().now() + grace);
    if (Clock::system().now() >= deadline) WEIR_TRY(halt.check());
  }
}

Status Team::meet(const Halt& halt) {
  WEIR_TRY(exchange("", halt, 0s));
  return {};
}

Result<Instant> Team::agree_on_start(const Halt& halt) {
  if (share_.of == 1) return Clock::system().now() + 5ms;
  constexpr int64_t notice_ms = 500;
  int64_t last_ms = 0;
  for (const std::string& note : WEIR_TRY(exchange(std::to_string(WEIR_TRY(database_ms())), halt, 0s)))
    last_ms = std::max<int64_t>(last_ms, std::stoll(note));
  const int64_t now_ms = WEIR_TRY(database_ms());
  return Clock::system().now() + std::chrono::milliseconds(last_ms + notice_ms - now_ms);
}

Status Team::pool(Tallies& tallies, const Halt& halt) {
  Tallies sum(tallies.size());
  for (const std::string& note : WEIR_TRY(exchange(tallies_to_json(tallies), halt, 3s)))
    WEIR_TRY(merge_tallies(sum, note));
  tallies = std::move(sum);
  return {};
}

}  // namespace weir::tools::load
