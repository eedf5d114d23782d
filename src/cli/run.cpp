#include <algorithm>

#include "cli/host.hpp"
#include "cli/janitor.hpp"
#include "cli/run_report.hpp"
#include "cli/supervisor.hpp"
#include "pipeline/outline.hpp"
#include "server/ofrep.hpp"
#include "server/probes.hpp"

namespace weir::cli {
namespace {

class RunCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("FILE", files_, "Pipeline files.").required();
    arguments.add("--metrics ADDRESS", probes_address_,
                  "Serve /metrics, /healthz and /readyz on this port of loopback, or at HOST:PORT.");
    arguments.add("--ofrep ADDRESS", ofrep_address_,
                  "Serve flags and the kill switches of test runs over OFREP on this port of loopback, or at "
                  "HOST:PORT.");
    arguments.add(
        "--affinity VALUE", affinity_,
        "Handle the events that a mirror run sends with this affinity, and report their outcomes to it.");
    host_.declare(arguments);
  }

  Result<Exit> run() override {
    const Instant started = Clock::system().now();
    const auto host = WEIR_TRY(Host::make(host_));
    const auto load = [this] { return pipeline::load_workflow(files_, host_.scope()); };
    const pipeline::Definitions definitions = WEIR_TRY(load());

    Supervisor supervisor(host->signals, host->services, host->drain_timeout, load);
    std::unique_ptr<server::Probes> probes;
    if (!probes_address_.empty()) {
      probes = WEIR_TRY(
          server::Probes::listen(probes_address_, host->metrics, [&] { return supervisor.is_ready(); }));
    }
    host->join(pipeline::describe_workflow(definitions));
    supervisor.on_reload = [&](const auto& next) {
      host->lease->describe(pipeline::describe_workflow(next));
    };
    host->runs->affinity = affinity_;
    std::unique_ptr<server::Ofrep> ofrep;
    if (!ofrep_address_.empty())
      ofrep = WEIR_TRY(server::Ofrep::listen(ofrep_address_, flags::storage_in(*host->store), *host->runs));

    const std::jthread janitor = janitor_for(definitions, *host->store);
    const pipeline::Workflow& workflow = supervisor.run(definitions);
    return report_run(workflow, host->metrics.snapshot(), Clock::system().now() - started, host_.json);
  }

 private:
  // A finite job is spared the work, and no twin is looked for beside a pipeline that has no test lane.
  std::jthread janitor_for(const pipeline::Definitions& definitions, state::Store& store) const {
    if (std::ranges::any_of(definitions, &pipeline::Definition::test_lane))
      return start_janitor(store, files_, host_.library_paths);
    const auto is_finite = [](const auto& definition) { return definition->source.spec->bounded(); };
    if (std::ranges::all_of(definitions, is_finite)) return {};
    return start_janitor(store, {}, host_.library_paths);
  }

  std::vector<std::string> files_;
  std::string probes_address_;
  std::string ofrep_address_;
  std::string affinity_;
  HostArguments host_;
};

const bool registered =
    Commands::add<RunCommand>({"run"}, "Run pipelines until their sources end or a signal comes.");

}  // namespace
}  // namespace weir::cli
