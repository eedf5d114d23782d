#include "base/log.hpp"
#include "cli/flag_place.hpp"
#include "tools/rollout/ramp.hpp"

namespace weir::cli {
namespace {

class RampCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("PLAN", plan_, "A ramp plan; `weir init ramp` writes one.").required();
    arguments.add("--json", json_, "Print the report as JSON.");
    place_.declare(arguments);
  }

  Result<Exit> run() override {
    Signals signals;
    config::Scope scope;
    const auto plan = WEIR_TRY(tools::rollout::parse_plan(WEIR_TRY(config::load_yaml_file(plan_)), scope));
    const auto storage = WEIR_TRY(place_.open());
    state::Store& store = *WEIR_TRY(place_.store());
    // A closed terminal, too, must not leave a stage unwatched.
    const auto pause = [&](Duration duration) { return signals.wait(duration) != Signals::Event::none; };
    const verdict::Report report = WEIR_TRY(tools::rollout::ramp(plan, *storage, store, pause));
    if (const Status saved = save_report(store, report); !saved) log::warning("{}", saved.error().message);
    const verdict::Rendering forms = render(report);
    fmt::print("{}", json_ ? forms.json : forms.text);
    return static_cast<Exit>(exit_status(forms.verdict));
  }

 private:
  std::string plan_;
  bool json_ = false;
  FlagPlace place_;
};

const bool registered = Commands::add<RampCommand>(
    {"flag ramp"}, "Raise a flag's percentage in stages, and roll it back if the new variant does worse.");

}  // namespace
}  // namespace weir::cli
