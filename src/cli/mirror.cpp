#include <future>

#include "cli/host.hpp"
#include "cli/reporting.hpp"
#include "state/mirror_jobs.hpp"
#include "tools/mirror/job.hpp"

namespace weir::cli {
namespace {

class MirrorCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("PLAN", file_, "A mirror plan.").required();
    arguments.add("--resume RUN", choice_.resume,
                  "Go on with a job that was stopped or crashed; RUN may be `last`.");
    arguments.add("--again RUN", choice_.again, "Replay only the events that differed in that job.");
    arguments.add("--jobs", list_, "List the plan's jobs and their progress, and run nothing.");
    declare_state(arguments, host_.state);
    declare_library_paths(arguments, host_.library_paths);
    junit_.declare(arguments);
    html_.declare(arguments);
    arguments.add("--json", host_.json, "Print the result as JSON.");
  }

  Result<Exit> run() override {
    WEIR_TRY(junit_.check());
    WEIR_TRY(html_.check());
    if (!choice_.resume.empty() && !choice_.again.empty())
      return config_error("give --resume or --again, not both");
    const auto host = WEIR_TRY(Host::make(host_));
    const auto plan =
        WEIR_TRY(tools::mirror::parse_plan(WEIR_TRY(config::load_yaml_file(file_)), host_.scope()));
    if (list_) return list_jobs(*host->store, plan);
    host->join({.command = "mirror"});
    host->runs->begin();

    std::stop_source interrupt;
    auto job = std::async(std::launch::async, [&] {
      return tools::mirror::run_job(plan, choice_, host->services, interrupt.get_token());
    });
    while (job.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      if (host->signals.wait(Duration::zero()) == Signals::Event::stop) interrupt.request_stop();
    }
    return deliver(verdict::render(WEIR_TRY(job.get())), host_.json, junit_, html_);
  }

 private:
  Result<Exit> list_jobs(state::Store& store, const tools::mirror::Plan& plan) const {
    std::vector<verdict::Figures> list;
    for (const state::MirrorJob& job : WEIR_TRY(state::mirror_jobs(store))) {
      if (job.plan != plan.file.string()) continue;
      const std::optional<state::Run> run = WEIR_TRY(state::find_run(store, job.run));
      const bool running = run && run->state == state::Run::State::open;
      const std::string_view progress = running ? "running" : job.done == job.events ? "finished" : "stopped";
      list.emplace_back()
          .add("run", job.run)
          .add("state", progress)
          .add("done", job.done)
          .add("events", job.events.value_or(0));
      if (!host_.json)
        fmt::print("{}  {:8}  {} of {}\n", job.run, progress, job.done,
                   counted(job.events.value_or(0), "event"));
    }
    if (host_.json) fmt::print("{}\n", verdict::Figures().add("jobs", list).json());
    return Exit::success;
  }

  std::string file_;
  tools::mirror::JobChoice choice_;
  bool list_ = false;
  JunitArgument junit_;
  HtmlArgument html_;
  // Both sides run on one thread, so that neither has the better core.
  HostArguments host_{.threads = 1};
};

const bool registered = Commands::add<MirrorCommand>(
    {"mirror"}, "Replay real events to an old and a new consumer, and show every difference.");

}  // namespace
}  // namespace weir::cli
