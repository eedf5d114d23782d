#include <algorithm>

#include "cli/host.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "state/runs.hpp"

namespace weir::cli {
namespace {

class KillCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("RUN", run_, "The run to kill. The default is every open run.");
    arguments.add("--reason TEXT", reason_, "Shown in the run's report.");
    arguments.add("--wait DURATION", wait_, "How long to wait for confirmations. The default is 3s.");
    arguments.add("--json", json_, "Print the result as JSON.");
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    const Duration wait = WEIR_TRY(parse_duration(wait_));
    const auto store = WEIR_TRY(state::Store::open(state_));
    std::vector<std::string> open;
    for (const state::Run& run : WEIR_TRY(state::open_runs(*store))) open.push_back(run.id);

    // Every switch is pulled before any is waited for.
    std::vector<std::string> killed;
    for (const std::string& id : run_.empty() ? open : std::vector{run_}) {
      if (WEIR_TRY(state::end_run(*store, id, state::Run::State::killed, reason_))) killed.push_back(id);
    }
    if (killed.empty()) {
      if (run_.empty()) return fatal("no run is open in {}", store->name());
      return fatal("no run \"{}\" is open in {}{}", run_, store->name(), suggestion(run_, open));
    }

    ArrayBuilder runs(arena_);
    for (const std::string& id : killed) {
      if (!json_) fmt::print("killed {} in {}\n", id, store->name());
      runs.add(confirmations(id, WEIR_TRY(state::await_stop(*store, id, wait))));
    }
    ObjectBuilder result(arena_);
    result.set("store", Value::string_or_bytes(store->name()));
    result.set("runs", runs.finish());
    if (json_) fmt::print("{}\n", to_json(result.finish()));
    return all_confirmed_ ? Exit::success : Exit::could_not_finish;
  }

 private:
  Value confirmations(const std::string& run, const std::vector<state::Participant>& participants) {
    const auto text = [&](std::string_view value) { return Value::string_or_bytes(arena_.copy(value)); };
    ArrayBuilder list(arena_);
    for (const state::Participant& participant : participants) {
      // One that has lost its lease may be dead, or only cut off from the store; then its own clock stops it.
      const bool confirmed = !participant.active();
      all_confirmed_ &= confirmed;
      if (!json_) {
        fmt::print("  {}: {}\n", printable(participant.describe()),
                   confirmed           ? "stopped"
                   : participant.alive ? "DID NOT CONFIRM"
                                       : "DID NOT CONFIRM, and has lost its lease");
      }
      ObjectBuilder entry(arena_);
      entry.set("name", text(participant.name));
      entry.set("host", text(participant.host));
      entry.set("pid", Value::integer(participant.pid));
      entry.set("stopped", Value::boolean(confirmed));
      list.add(entry.finish());
    }
    ObjectBuilder result(arena_);
    result.set("run", text(run));
    result.set("processes", list.finish());
    return result.finish();
  }

  std::string run_;
  std::string reason_ = "weir kill";
  std::string wait_ = "3s";
  std::string state_;
  bool json_ = false;
  bool all_confirmed_ = true;
  Arena arena_;
};

const bool registered =
    Commands::add<KillCommand>({"kill"}, "Stop test traffic everywhere, at once. Production goes on.");

}  // namespace
}  // namespace weir::cli
