#include <algorithm>
#include <map>
#include <set>

#include "base/log.hpp"
#include "cli/host.hpp"
#include "pipeline/twins.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "state/runs.hpp"
#include "state/twins.hpp"
#include "tools/files/files.hpp"

namespace weir::cli {
namespace {

using Endpoints = std::vector<std::shared_ptr<const config::EndpointSpec>>;
using Purged = config::Twin::Purged;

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
    const std::vector<state::TwinUse> uses = WEIR_TRY(state::twin_uses(*store_, run_));
    const auto endpoints = WEIR_TRY(read_files(uses));
    for (const auto& [address, twin] : WEIR_TRY(twins_of(endpoints)))
      results_.emplace(address, pipeline::purge_twin(*store_, *twin, run_, {}));
    for (const state::TwinUse& use : uses) {
      results_.emplace(use.address,
                       fatal("no file has this twin any more; name a copy of {} as it was", use.file));
    }
    const int64_t letters = WEIR_TRY(state::remove_run_data(*store_, run_));
    json_ ? print_json(letters) : print_text(letters);
    const bool complete =
        std::ranges::all_of(results_, [](const auto& entry) { return entry.second.has_value(); });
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

  // A recorded file may be on another machine. Its twins are reported if no other file has them.
  Result<Endpoints> read_files(const std::vector<state::TwinUse>& uses) const {
    Endpoints endpoints;
    for (const std::string& file : files_)
      endpoints.append_range(WEIR_TRY(tools::files::endpoints(file, scope_)));
    for (std::set<std::string> read; const state::TwinUse& use : uses) {
      if (!read.insert(use.file).second) continue;
      if (const auto found = tools::files::endpoints(use.file, scope_)) {
        endpoints.append_range(*found);
      } else if (files_.empty()) {
        log::warning("{}", found.error().message);
      }
    }
    return endpoints;
  }

  // By address, and only those that a run could have used. Asked first, because a purge can disown a place.
  Result<std::map<std::string, std::unique_ptr<config::Twin>>> twins_of(const Endpoints& endpoints) const {
    pipeline::Endpoints production;
    for (const auto& endpoint : endpoints) production.push_back(endpoint.get());
    std::map<std::string, std::unique_ptr<config::Twin>> twins;
    for (const config::EndpointSpec* endpoint : production) {
      for (auto& twin : endpoint->twins(Lane::test(run_))) {
        if (!pipeline::check_twin(*endpoint, *twin, production)) continue;
        const std::string address = twin->address();
        if (WEIR_TRY(pipeline::may_use(*store_, *endpoint, *twin))) twins.emplace(address, std::move(twin));
      }
    }
    return twins;
  }

  void print_text(int64_t letters) const {
    for (const auto& [address, result] : results_) {
      const std::string outcome = result ? fmt::format("removed {}{}{}", result->removed,
                                                       result->left.empty() ? "" : "; left: ", result->left)
                                         : "NOT PURGED: " + result.error().message;
      fmt::print("{}: {}\n", printable(address), printable(redact(outcome)));
    }
    fmt::print("{}: removed {}\n", store_->name(), counted(letters, "dead letter"));
  }

  void print_json(int64_t letters) const {
    Arena arena;
    const auto text = [&](std::string_view value) {
      return Value::string_or_bytes(arena.copy(redact(value)));
    };
    ArrayBuilder twins(arena);
    for (const auto& [address, result] : results_) {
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
    document.set("dead_letters", Value::integer(letters));
    fmt::print("{}\n", to_json(document.finish()));
  }

  std::string run_;
  std::vector<std::string> files_;
  bool json_ = false;
  config::Scope scope_;
  std::string state_;

  std::unique_ptr<state::Store> store_;
  std::map<std::string, Result<Purged>> results_;
};

const bool registered = Commands::add<PurgeCommand>(
    {"lane purge"}, "Remove a run's test data and dead letters, and say what is left to expire.");

}  // namespace
}  // namespace weir::cli
