#include "cli/host.hpp"
#include "cli/interruption.hpp"
#include "cli/reporting.hpp"
#include "tools/load/run.hpp"

namespace weir::cli {
namespace {

using namespace tools::load;

class LoadCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("PLAN", file_, "A load plan; `weir init load` writes one.").required();
    arguments.add("--dry-run", dry_run_, "Print every address that would be used, and touch nothing.");
    arguments.add("--find-limit", settings_.find_limit,
                  "Search for the highest rate that holds the thresholds.");
    arguments.add("--run NAME", settings_.run, "Names the run. The default is the plan's name and the time.");
    arguments.add(
        "--generators N", settings_.generators,
        "Split the plan among this many processes, each started with the same --run and state store.");
    arguments.add("--json", host_.json, "Print the report as JSON.");
    junit_.declare(arguments);
    html_.declare(arguments);
    declare_state(arguments, host_.state);
    declare_library_paths(arguments, host_.library_paths);
  }

  Result<Exit> run() override {
    constexpr size_t most_generators = 1000;
    WEIR_TRY(junit_.check());
    WEIR_TRY(html_.check());
    if (settings_.generators == 0 || settings_.generators > most_generators)
      return config_error("--generators must be from 1 to {}", most_generators);
    if (settings_.generators > 1 && settings_.run.empty())
      return config_error("--generators needs --run NAME, the same for all, by which they find each other");
    const Plan plan = WEIR_TRY(parse_plan(WEIR_TRY(config::load_yaml_file(file_)), host_.scope()));
    if (dry_run_) return print_addresses(plan);

    host_.threads = 1;  // the senders and watchers have threads of their own
    const auto host = WEIR_TRY(Host::make(host_));
    host->join({.command = "load"});
    host->runs->begin();
    Halt halt;
    const Interruption interruption(host->signals, [&] { halt.request("interrupted"); });
    const auto report = WEIR_TRY(run_load_test(plan, settings_, host->services, host->lease->id(), halt));
    return deliver(verdict::render(report), host_.json, junit_, html_, host->store.get());
  }

 private:
  Result<Exit> print_addresses(const Plan& plan) const {
    const std::string run = settings_.run.empty() ? "RUN" : settings_.run;
    std::vector<TwinAddress> addresses = WEIR_TRY(twin_addresses(plan, run));
    addresses.append_range(
        WEIR_TRY(pipelines_twin_addresses(*WEIR_TRY(state::Store::open(host_.state)), run)));
    std::vector<verdict::Figures> list;
    for (const auto& [role, production, twin, pipeline] : addresses) {
      list.emplace_back().add("role", role).add("address", twin).add("twin_of", production);
      if (!pipeline.empty()) list.back().add("pipeline", pipeline);
      const std::string origin =
          twin == production ? "with the header load-test-id" : "the twin of " + production;
      if (!host_.json)
        fmt::print("{:6}{}\n", role,
                   printable(redact(fmt::format("{} ({}{})", twin, origin,
                                                pipeline.empty() ? "" : ", in the pipeline " + pipeline))));
    }
    if (host_.json) fmt::print("{}\n", verdict::Figures().add("addresses", list).json());
    return Exit::success;
  }

  std::string file_;
  Settings settings_;
  HostArguments host_;
  JunitArgument junit_;
  HtmlArgument html_;
  bool dry_run_ = false;
};

const bool registered = Commands::add<LoadCommand>(
    {"load"}, "Load-test a pipeline through its twins, and account for every event.");

}  // namespace
}  // namespace weir::cli
