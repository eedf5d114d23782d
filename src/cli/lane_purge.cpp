#include <algorithm>

#include "base/log.hpp"
#include "cli/host.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "state/runs.hpp"
#include "tools/files/files.hpp"
#include "tools/lanes/purge.hpp"

namespace weir::cli {
namespace {

class PurgeCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("RUN", run_, "A run that has ended.").required();
    arguments.add("FILE", files_,
                  "Pipelines and plans that name its twins, beside those that it was run from.");
    arguments.add("--json", json_, "Print the result as JSON.");
    declare_library_paths(arguments, scope_.jq.library_paths);
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    store_ = WEIR_TRY(state::Store::open(state_));
    WEIR_TRY(check_ended());
    const auto read = [&](const std::string& file) { return tools::files::endpoints(file, scope_); };
    purge_ = WEIR_TRY(tools::lanes::purge_run(*store_, run_, {files_, read}, {}));
    json_ ? print_json() : print_text();
    const bool complete =
        std::ranges::all_of(purge_.twins, [](const auto& entry) { return entry.second.has_value(); });
    return complete ? Exit::success : Exit::could_not_finish;
  }

 private:
  Status check_ended() const {
    const std::optional<state::Run> run = WEIR_TRY(state::find_run(*store_, run_));
    if (!run)
      return fatal("there is no run \"{}\" in {}; see `weir lane list`", printable(run_), store_->name());
    if (run->state == state::Run::State::open)
      return fatal("run {0} is open; end it first, with `weir lane close {0}` or `weir kill {0}`", run_);
    for (const auto& participant : WEIR_TRY(state::await_stop(*store_, run_, std::chrono::seconds(10)))) {
      if (participant.alive && participant.active())
        return fatal("{} has not stopped yet, and could write more", participant.describe());
    }
    return {};
  }

  void print_text() const {
    for (const auto& [address, result] : purge_.twins) {
      const std::string outcome = result ? fmt::format("removed {}{}{}", result->removed,
                                                       result->left.empty() ? "" : "; left: ", result->left)
                                         : "NOT PURGED: " + result.error().message;
      fmt::print("{}: {}\n", printable(address), printable(redact(outcome)));
    }
    fmt::print("{}: removed {}\n", store_->name(), counted(purge_.dead_letters, "dead letter"));
  }

  void print_json() const {
    Arena arena;
    const auto text = [&](std::string_view value) {
      return Value::string_or_bytes(arena.copy(redact(value)));
    };
    ArrayBuilder twins(arena);
    for (const auto& [address, result] : purge_.twins) {
      ObjectBuilder entry(arena);
      entry.set("twin", text(address));
      entry.set("removed", Value::integer(result ? static_cast<int64_t>(result->removed) : 0));
      entry.set("left", result && !result->left.empty() ? text(result->left) : Value::null());
      if (!result) entry.set("error", text(result.error().message));
      twins.add(entry.finish());
    }
    ObjectBuilder document(arena);
    document.set("run", text(run_));
    document.set("twins", twins.finish());
    document.set("dead_letters", Value::integer(purge_.dead_letters));
    fmt::print("{}\n", to_json(document.finish()));
  }

  std::string run_;
  std::vector<std::string> files_;
  bool json_ = false;
  config::Scope scope_;
  std::string state_;

  std::unique_ptr<state::Store> store_;
  tools::lanes::RunPurge purge_;
};

const bool registered = Commands::add<PurgeCommand>(
    {"lane purge"}, "Remove a run's test data and dead letters, and say what is left to expire.");

}  // namespace
}  // namespace weir::cli
