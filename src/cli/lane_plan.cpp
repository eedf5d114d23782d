#include <set>

#include "cli/host.hpp"
#include "pipeline/twins.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "tools/files/files.hpp"

namespace weir::cli {
namespace {

struct Finding {
  std::string_view state;  // "ready", "missing", "refused", "unknown" or "none"
  std::string note;
  std::string command;
};

class PlanCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("FILE", files_, "Pipelines and plans.").required();
    arguments.add("--json", json_, "Print the twins as JSON.");
    declare_library_paths(arguments, scope_.jq.library_paths);
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    std::vector<std::shared_ptr<const config::EndpointSpec>> endpoints;
    for (const std::string& file : files_)
      endpoints.append_range(WEIR_TRY(tools::files::endpoints(file, scope_)));
    for (const auto& endpoint : endpoints) production_.push_back(endpoint.get());
    store_ = WEIR_TRY(state::Store::open(state_));

    for (const config::EndpointSpec* endpoint : production_) {
      const auto twins = endpoint->twins(Lane::test("RUN"));
      if (twins.empty()) add(*endpoint, "", {"none", "it has no twin to create"});
      for (const auto& twin : twins) {
        const Result<Finding> finding = examine(*endpoint, *twin);
        add(*endpoint, twin->address(), finding ? *finding : Finding{"unknown", finding.error().message});
      }
    }
    if (json_) fmt::print("{{\"twins\":{}}}\n", to_json(list_.finish()));
    if (states_.contains("unknown")) return Exit::could_not_finish;
    return states_.contains("refused") ? Exit::failing_verdict : Exit::success;
  }

 private:
  Result<Finding> examine(const config::EndpointSpec& endpoint, config::Twin& twin) const {
    if (const Status apart = pipeline::check_twin(endpoint, twin, production_); !apart)
      return Finding{"refused", apart.error().message};
    if (twin.place().empty()) return Finding{"ready", "there is nothing to create"};
    if (!WEIR_TRY(twin.exists({}))) {
      return Finding{"missing",
                     endpoint.named_twin.empty()
                         ? "weir creates it if it may; otherwise run this, and name the result with `twin:`"
                         : "an administrator must create it",
                     WEIR_TRY(twin.creation_command({}))};
    }
    if (WEIR_TRY(pipeline::may_use(*store_, endpoint, twin))) return Finding{"ready", "it exists"};
    return Finding{"refused",
                   "it exists, but weir did not create it; if it is for tests, name it with `twin:`"};
  }

  void add(const config::EndpointSpec& endpoint, const std::string& twin, const Finding& finding) {
    states_.insert(finding.state);
    const std::string note = redact(finding.note);
    if (!json_) {
      const std::string text =
          fmt::format("# {}{}{}: {}; {}\n{}{}", printable(endpoint.url.shown), twin.empty() ? "" : " -> ",
                      printable(twin), finding.state, printable(note), finding.command,
                      finding.command.empty() ? "" : "\n");
      if (printed_.insert(text).second) fmt::print("{}", text);
      return;
    }
    const auto text = [&](std::string_view value) {
      return value.empty() ? Value::null() : Value::string_or_bytes(arena_.copy(value));
    };
    ObjectBuilder entry(arena_);
    entry.set("endpoint", text(endpoint.url.shown));
    entry.set("twin", text(twin));
    entry.set("state", text(finding.state));
    entry.set("note", text(note));
    entry.set("command", text(finding.command));
    list_.add(entry.finish());
  }

  std::vector<std::string> files_;
  bool json_ = false;
  config::Scope scope_;
  std::string state_;

  std::unique_ptr<state::Store> store_;
  pipeline::Endpoints production_;
  std::set<std::string_view> states_;
  std::set<std::string> printed_;
  Arena arena_;
  ArrayBuilder list_{arena_};
};

const bool registered = Commands::add<PlanCommand>(
    {"lane plan"}, "List the twins that files need, and print the commands that create the missing ones.");

}  // namespace
}  // namespace weir::cli
