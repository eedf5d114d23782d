#include "base/log.hpp"
#include "base/time_text.hpp"
#include "cli/host.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "state/runs.hpp"

namespace weir::cli {
namespace {

using namespace std::chrono_literals;

Value as_json(const state::Run& run, const std::vector<state::Participant>& participants, Arena& arena) {
  const auto text = [&](std::string_view value) { return Value::string_or_bytes(arena.copy(value)); };
  ArrayBuilder processes(arena);
  for (const state::Participant& participant : participants) {
    ObjectBuilder entry(arena);
    entry.set("name", text(participant.name));
    entry.set("host", text(participant.host));
    entry.set("pid", Value::integer(participant.pid));
    entry.set("state", text(name_of(participant.state)));
    if (!participant.detail.empty()) entry.set("error", text(participant.detail));
    processes.add(entry.finish());
  }
  ObjectBuilder object(arena);
  object.set("run", text(run.id));
  object.set("kind", text(run.kind));
  object.set("state", text(name_of(run.state)));
  if (!run.reason.empty()) object.set("reason", text(run.reason));
  object.set("opened_ms", Value::integer(run.opened_ms));
  object.set("processes", processes.finish());
  return object.finish();
}

class OpenCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("RUN", run_, "The `load-test-id` that the generator sends. The default is a new one.");
    arguments.add("--for DURATION", duration_, "When the run ends by itself. The default is 1h.");
    arguments.add("--json", json_, "Print the run and its pipelines as JSON.");
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    const Duration duration = WEIR_TRY(parse_duration(duration_));
    const auto store = WEIR_TRY(state::Store::open(state_));
    const state::Run run = WEIR_TRY(
        state::open_run(*store, run_.empty() ? state::new_run_id("run") : run_, "external", duration));
    const auto participants = state::await_ready(*store, run.id);
    if (!participants) {
      WEIR_TRY(state::end_run(*store, run.id, state::Run::State::killed, participants.error().message));
      return Failure(participants.error());
    }
    log::info("run {} is open in {} for {}", run.id, store->name(), format_duration(duration));
    for (const state::Participant& participant : *participants)
      log::info("{} is ready", participant.describe());
    Arena arena;
    fmt::print("{}\n", json_ ? to_json(as_json(run, *participants, arena)) : run.id);
    return Exit::success;
  }

 private:
  std::string run_;
  std::string duration_ = "1h";
  std::string state_;
  bool json_ = false;
};

class CloseCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("RUN", run_, "The run.").required();
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    const auto store = WEIR_TRY(state::Store::open(state_));
    if (!WEIR_TRY(state::end_run(*store, run_, state::Run::State::closed))) {
      return fatal("no run \"{}\" is open in {}", run_, store->name());
    }
    for (const state::Participant& participant : WEIR_TRY(state::await_stop(*store, run_, 30s))) {
      if (participant.alive && participant.active())
        return fatal("{} has not stopped yet", participant.describe());
    }
    return Exit::success;
  }

 private:
  std::string run_;
  std::string state_;
};

class ListCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("--json", json_, "Print them as JSON, with their pipelines.");
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    const auto store = WEIR_TRY(state::Store::open(state_));
    Arena arena;
    ArrayBuilder list(arena);
    for (const state::Run& run : WEIR_TRY(state::all_runs(*store))) {
      if (json_) {
        list.add(as_json(run, WEIR_TRY(state::await_stop(*store, run.id, 0s)), arena));
      } else {
        fmt::print("{}  {:8} {:7} {}{}\n", format_time({run.opened_ms / 1000}), run.kind, name_of(run.state),
                   run.id, run.reason.empty() ? "" : fmt::format(" ({})", printable(run.reason)));
      }
    }
    if (json_) fmt::print("{}\n", to_json(list.finish()));
    return Exit::success;
  }

 private:
  std::string state_;
  bool json_ = false;
};

const bool registered =
    Commands::add<OpenCommand>({"lane open"},
                               "Admit the test records of another generator, and print the run's id.") &&
    Commands::add<CloseCommand>({"lane close"}, "End a run, and let its records in flight finish.") &&
    Commands::add<ListCommand>({"lane list"}, "List the test runs.");

}  // namespace
}  // namespace weir::cli
