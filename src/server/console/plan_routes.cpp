#include <algorithm>
#include <ranges>

#include "server/console/routes.hpp"
#include "state/runs.hpp"
#include "tools/load/plan.hpp"

namespace weir::server {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using tools::load::Plan;

// One that cannot be read is listed too, with the reason.
bool may_be_a_plan(const fs::path& file) {
  if (file.extension() != ".yaml" && file.extension() != ".yml") return false;
  const Result<config::Node> document = config::load_yaml_file(file);
  return !document || document->find("send") != nullptr;
}

Figures figures_of(const Plan& plan) {
  Duration longest{};
  std::vector<std::string> targets;
  for (const tools::load::Send& send : plan.sends) {
    targets.push_back(send.to.spec->url.shown);
    const auto lengths = send.stages | std::views::transform(&tools::load::Stage::length);
    longest = std::max(longest, std::ranges::fold_left(lengths, Duration(), std::plus()));
  }
  return Figures().add("seconds", to_seconds(longest)).add("targets", targets);
}

// The browser names a plan, and only a name in this list leads to a file.
class Plans {
 public:
  Plans(state::Store& store, std::vector<std::string> places, Invocation invocation)
      : store_(store), places_(std::move(places)), invocation_(std::move(invocation)) {}

  Status check() const {
    for (const std::string& place : places_) {
      std::error_code ignored;
      if (!fs::is_directory(place, ignored)) WEIR_TRY(read(place));
    }
    return {};
  }

  Answer list(const Request& /*request*/) {
    std::vector<Figures> all;
    for (const auto& [name, file] : files()) {
      Figures& entry = all.emplace_back();
      entry.add("name", name).add("file", file.native());
      const Result<Plan> plan = read(file);
      entry.append(plan ? figures_of(*plan) : Figures().add("error", plan.error().message));
    }
    const std::scoped_lock lock(mutex_);
    forget_ended();
    return ok(Figures().add("plans", all));
  }

  Answer start(const Request& request) {
    const auto known = files();
    const auto file = known.find(request.name);
    if (file == known.end()) return not_found("saved plan", request.name);
    const Result<Plan> plan = read(file->second);
    if (!plan) return http::Reply::error(422, redact(plan.error().message));
    const std::string run = state::new_run_id(plan->name);

    const std::scoped_lock lock(mutex_);
    forget_ended();
    if (started_.contains(request.name)) return http::Reply::error(409, "this plan is running already");
    auto command = WEIR_TRY(Subcommand::start(invocation_, {"load", "--run=" + run}, {file->second}));
    // Until its run is open nothing could kill it, so one that takes too long is ended.
    for (const Instant deadline = Clock::system().now() + 25s; Clock::system().now() < deadline;
         sleep_for(20ms, {})) {
      const bool running = command->is_running();
      if (WEIR_TRY(state::find_run(store_, run))) {
        started_.emplace(request.name, std::move(command));
        return ok(Figures().add("run", run), 201);
      }
      if (!running) return http::Reply::error(422, command->complaint());
    }
    return unavailable("the plan's events took too long to read; run it with `weir load`");
  }

 private:
  Result<Plan> read(const fs::path& file) const {
    return tools::load::parse_plan(WEIR_TRY(config::load_yaml_file(file)),
                                   {{.library_paths = invocation_.library_paths}});
  }

  // By the name of the file, with a number if that is taken.
  std::map<std::string, fs::path> files() const {
    std::map<std::string, fs::path> files;
    for (const std::string& place : places_) {
      std::vector<fs::path> found;
      std::error_code not_a_folder;
      for (const fs::path& file : fs::directory_iterator(place, not_a_folder)) {
        if (may_be_a_plan(file)) found.push_back(file);
      }
      if (not_a_folder) found.emplace_back(place);
      std::ranges::sort(found);
      for (const fs::path& file : found) {
        std::string name = file.stem();
        for (int number = 2; !files.emplace(name, absolute(file).lexically_normal()).second; ++number)
          name = fmt::format("{}-{}", file.stem().native(), number);
      }
    }
    return files;
  }

  void forget_ended() {
    std::erase_if(started_, [](const auto& entry) { return !entry.second->is_running(); });
  }

  state::Store& store_;
  const std::vector<std::string> places_;
  const Invocation invocation_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Subcommand>> started_;  // by plan
};

}  // namespace

Result<Routes> plan_routes(state::Store& store, const std::vector<std::string>& places,
                           const Invocation& invocation) {
  const auto plans = std::make_shared<Plans>(store, places, invocation);
  WEIR_TRY(plans->check());
  return Routes{{"GET", "/api/plans", std::bind_front(&Plans::list, plans)},
                {"POST", "/api/plans/*/runs", std::bind_front(&Plans::start, plans)}};
}

}  // namespace weir::server
