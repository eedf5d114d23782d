#include "cli/host.hpp"
#include "cli/reporting.hpp"

namespace weir::cli {
namespace {

class ReportCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("RUN", run_, "The run, as `weir lane list` names it. The default is the latest.");
    arguments.add("--json", json_, "Print it as JSON.");
    junit_.declare(arguments);
    html_.declare(arguments);
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    WEIR_TRY(junit_.check());
    WEIR_TRY(html_.check());
    const auto store = WEIR_TRY(state::Store::open(state_));
    const auto report = WEIR_TRY(verdict::find_report(*store, run_));
    if (!report) return fatal("{} has no report{}", store->name(), run_.empty() ? "" : " of run " + run_);
    return deliver(*report, json_, junit_, html_, store.get());
  }

 private:
  std::string run_;
  std::string state_;
  JunitArgument junit_;
  HtmlArgument html_;
  bool json_ = false;
};

const bool registered = Commands::add<ReportCommand>(
    {"report"}, "Print a test run's report again, and exit with the status of its verdict.");

}  // namespace
}  // namespace weir::cli
