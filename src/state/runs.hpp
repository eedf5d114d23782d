#pragma once

#include <string>
#include <vector>

#include "state/store.hpp"

// Test runs, and the pipelines and generators that take part in them. Test records are processed only while
// their run is open.

namespace weir::state {

struct Run {
  enum class State : uint8_t {
    open,
    closed,   ///< By its owner: what is in flight may finish.
    killed,   ///< What is in flight is dropped.
    expired,  ///< Its lease ran out, which has the effect of a kill.
  };

  std::string id;    ///< The value of `load-test-id`.
  std::string kind;  ///< "load", "mirror", or "external" for another generator's.
  State state = State::open;
  std::string reason;  ///< Why it was killed.
  int64_t opened_ms = 0;
  Duration lease_left{};
};

std::string_view name_of(Run::State state);

/// `name`, the time and a few random digits: "sale-day-20270102-084500-3fa9".
std::string new_run_id(std::string_view name);

/// Opens the run for `lease`, or if it is open renews it. An id goes into keys and paths, so it may have only
/// letters, digits, `-`, `_` and `.`. One that has ended can be used again once its participants have
/// stopped.
Result<Run> open_run(Store& store, const std::string& id, std::string_view kind, Duration lease);

/// Does nothing, and returns false, unless the run is open.
Result<bool> renew_run(Store& store, const std::string& id, Duration lease);
Result<bool> end_run(Store& store, const std::string& id, Run::State how, std::string_view reason = {});

/// Oldest first.
Result<std::vector<Run>> all_runs(Store& store);
Result<std::vector<Run>> open_runs(Store& store);
Result<std::optional<Run>> find_run(Store& store, const std::string& id);

struct Participant {
  enum class State : uint8_t { preparing, ready, failed, stopped };

  /// A pipeline or generator. Empty for the process itself, which is `stopped` once it has seen the run.
  std::string name;
  State state = State::preparing;
  std::string detail;  ///< Why it failed.

  // Filled in when read.
  std::string process;
  std::string host;
  int64_t pid = 0;
  bool alive = false;  ///< Whether its process holds a lease.

  bool active() const { return state == State::preparing || state == State::ready; }
  /// "orders (web-1, pid 4711)".
  std::string describe() const;
};

std::string_view name_of(Participant::State state);

Status save_participant(Store& store, const std::string& run, const std::string& process,
                        const Participant& participant);

/// Waits, for up to a minute, until every live `weir run` has seen the run and none of its pipelines is still
/// preparing. Returns the pipelines and generators that are ready, or the reasons of those that failed.
Result<std::vector<Participant>> await_ready(Store& store, const std::string& run,
                                             const std::stop_token& cancel = {});

/// Waits until no participant is active, or for `timeout`, and returns them all.
Result<std::vector<Participant>> await_stop(Store& store, const std::string& run, Duration timeout);

}  // namespace weir::state
