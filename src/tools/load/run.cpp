#include "tools/load/run.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "pipeline/twins.hpp"
#include "tools/load/findings.hpp"
#include "tools/load/limit.hpp"
#include "tools/load/live_view.hpp"
#include "tools/load/probe.hpp"
#include "tools/load/team.hpp"
#include "tools/load/timeline.hpp"
#include "verdict/recent_metrics.hpp"

namespace weir::tools::load {
namespace {

using namespace std::chrono_literals;
using state::Participant;
using RunState = state::Run::State;

class LoadTest {
 public:
  LoadTest(const Plan& plan, const Settings& settings, const pipeline::Services& services, Halt& halt)
      : plan_(plan),
        settings_(settings),
        services_(services),
        store_(services.runs->store()),
        halt_(halt),
        points_(points_of(plan)),
        report_{.kind = "load",
                .name = plan.name,
                .run = settings.run.empty() ? state::new_run_id(plan.name) : settings.run} {}

  Result<verdict::Report> run(const std::string& process) {
    WEIR_TRY(twin_addresses(plan_, report_.run));
    WEIR_TRY(load_events());
    WEIR_TRY(halt_.check());
    const auto earlier = WEIR_TRY(state::find_run(store_, report_.run));
    if (earlier && earlier->state != RunState::open)
      return config_error("run {} has ended, and its data may still be there; choose another name",
                          report_.run);
    const state::Run run = WEIR_TRY(state::open_run(store_, report_.run, "load", state::RunLease::length));
    Team team = WEIR_TRY(Team::join(store_, run, process, settings_.generators, terms()));
    Rig rig{plan_, services_, Lane::test(run.id, run.opened_ms), halt_, events_};
    Round round{.tallies = Tallies(points_.size())};
    {
      const state::RunLease lease(store_, run.id);
      if (Status done = take_part(rig, team, round); !done) round.finished = std::move(done);
      if (!round.finished) pull_switch(halt_.check().error_or(round.finished.error()).message);
      services_.runs->report(run.id, {participant_name(), Participant::State::stopped});
    }
    timeline_.reset();
    compose_report(round);
    if (const Status saved = verdict::save_report(store_, report_); !saved)
      log::warning("the report is not kept in {}: {}", store_.name(), saved.error().message);
    return report_;
  }

 private:
  std::string participant_name() const { return "load " + plan_.name; }

  Status load_events() {
    for (const Traffic* traffic : plan_.traffic()) {
      const Events& events = events_.emplace_back(WEIR_TRY(Events::load(*traffic, report_.run, services_)));
      if (schedules_.emplace_back(traffic->stages, events.bytes_each()).count() == 0)
        return traffic->to.spec->url.node.error("at {:.0f} bytes each, the stages come to no event",
                                                events.bytes_each());
    }
    for (const Seed& seed : plan_.seeds)
      seeds_.push_back(WEIR_TRY(Events::load(seed, report_.run, services_)));
    return {};
  }

  std::string terms() const {
    std::string text =
        fmt::format("{} {} {} {}", plan_.name, settings_.generators, settings_.find_limit, points_.size());
    for (const Schedule& schedule : schedules_)
      text += fmt::format(" {}/{}", schedule.count(), schedule.length().count());
    return text;
  }

  // The senders stop first, because the store may be what is wrong.
  void pull_switch(const std::string& reason) {
    halt_.request(reason);
    if (const auto ended = state::end_run(store_, report_.run, RunState::killed, reason); !ended)
      log::warning("cannot kill run {}, which will expire instead: {}", report_.run, ended.error().message);
  }

  Status take_part(Rig& rig, Team& team, Round& round) {
    const auto open = WEIR_TRY(services_.runs->join(report_.run));
    if (open == nullptr) return fatal("the run ended before it began");
    const std::jthread sentry([&](const std::stop_token& done) {
      const RunState how = open->wait(done);
      if (how == RunState::open) return;
      halt_.request(fmt::format("the run was {}{}{}",
                                how == RunState::expired ? "not renewed in time" : name_of(how),
                                open->reason().empty() ? "" : ": ", open->reason()));
    });
    services_.runs->report(report_.run, {participant_name(), Participant::State::ready});
    WEIR_TRY(prepare(rig, team));
    const auto guards = WEIR_TRY(verdict::Guards::open(plan_.guards, store_));
    guards->start(std::bind_front(&LoadTest::pull_switch, this));
    WEIR_TRY(team.meet(halt_));
    if (team.leads()) WEIR_TRY(probe(rig, notes_));
    WEIR_TRY(team.meet(halt_));
    for (size_t i = 0; i < seeds_.size(); ++i) WEIR_TRY(rig.fill(plan_.seeds[i], seeds_[i], team.share()));
    timeline_.emplace(store_, report_.run, team.share().index, points_);
    round = settings_.find_limit ? find_limit(rig, team) : play(rig, team, schedules_);
    return {};
  }

  Status prepare(Rig& rig, Team& team) {
    log::info("run {} is open in {}; `weir kill {}` stops it", report_.run, store_.name(), report_.run);
    const pipeline::Endpoints endpoints = plan_.endpoints();
    WEIR_TRY(pipeline::prepare_twins(store_, endpoints, rig.lane, plan_.file, endpoints, halt_.token()));
    if (settings_.generators > 1) log::info("waiting for all {} generators", settings_.generators);
    WEIR_TRY(team.meet(halt_));
    for (const Participant& participant : WEIR_TRY(state::await_ready(store_, report_.run, halt_.token()))) {
      log::info("{} takes part", participant.describe());
      participants_.push_back(participant.describe());
      has_pipelines_ |= participant.name != participant_name();
    }
    if (!has_pipelines_) log::info("no weir pipeline takes part");
    return rig.open();
  }

  Round find_limit(Rig& rig, Team& team) {
    const std::span sends = std::span(schedules_).first(plan_.sends.size());
    double first_rate = 0;
    for (const Schedule& schedule : sends) first_rate += schedule.first_rate();
    const Duration length =
        plan_.find_limit.length.value_or(std::min<Duration>(plan_.sends[0].stages[0].length, 30s));
    LimitFinder& finder = finder_.emplace(first_rate, plan_.find_limit.up_to);
    while (const std::optional<double> rate = finder.next_rate()) {
      std::vector<Schedule> schedules;
      for (const Schedule& planned : schedules_) {
        const double factor = schedules.size() < sends.size() ? *rate / first_rate : 1;
        schedules.push_back(Schedule::constant(planned.first_rate() * factor, length));
      }
      Round round = play(rig, team, schedules);
      round.rate = *rate;
      finder.add(std::move(round));
    }
    return finder.outcome();
  }

  Round play(Rig& rig, Team& team, std::span<const Schedule> schedules) {
    const verdict::ProcessMetrics before = lane_metrics();
    const Result<Instant> start = team.agree_on_start(halt_);
    if (!start) return {.tallies = Tallies(points_.size()), .finished = Failure(start.error())};
    const std::vector<Flight> flights = flights_for(rig, schedules, team.share(), *start);
    LiveView view(points_, std::ranges::max(schedules, {}, &Schedule::length).length());
    timeline_->begin_round();
    Trial trial = fly(rig, flights, [&](const Tallies& tallies, Duration elapsed) {
      view.update(tallies, elapsed);
      timeline_->update(tallies, elapsed);
    });
    if (!trial.finished) {
      pull_switch(trial.finished.error().message);
      services_.runs->report(report_.run, {participant_name(), Participant::State::stopped});
    }
    // Pipelines leave a snapshot every second.
    if (has_pipelines_) sleep_for(1100ms, halt_.token());
    const Status completed = trial.finished ? halt_.check() : trial.finished;
    const Status pooled = team.pool(trial.tallies, halt_);
    return {.tallies = trial.tallies,
            .checks = judge(points_, trial.tallies),
            .components = components_since(before),
            .finished = completed ? pooled : completed};
  }

  std::vector<Flight> flights_for(const Rig& rig, std::span<const Schedule> schedules, Share share,
                                  Instant start) {
    std::vector<Flight> flights;
    for (size_t i = 0; i < schedules.size(); ++i) {
      Flight& flight = flights.emplace_back(&events_[i], schedules[i]);
      flight.share = share;
      flight.ordered = rig.senders[i]->keeps_order() && share.of == 1;
      flight.start_at(start);
      if (i < plan_.sends.size())
        flight.first_sequence = std::exchange(next_sequence_, next_sequence_ + schedules[i].count());
    }
    return flights;
  }

  // They only add detail to the report, so it does without them if the store cannot be read.
  verdict::ProcessMetrics lane_metrics() const {
    return verdict::read_metrics(store_, {{"run", report_.run}}).value_or(verdict::ProcessMetrics());
  }

  std::vector<Component> components_since(const verdict::ProcessMetrics& before) const {
    return components_in(verdict::metrics_between(before, lane_metrics()),
                         state::live_processes(store_).value_or(std::vector<state::Process>()));
  }

  void compose_report(const Round& round) {
    if (round.finished) {
      report_.checks = round.checks;
    } else {
      report_.abort_reason = halt_.check().error_or(round.finished.error()).message;
    }
    report_.summary = summarise(points_, round.tallies);
    add_figures(points_, round.tallies, report_.figures);
    add_components(round.components, report_);
    if (finder_) finder_->describe(report_);
    for (const std::string& note : notes_) report_.summary += "note: " + printable(note) + "\n";
    report_.figures.add("generators", settings_.generators)
        .add("processes", participants_)
        .add("notes", notes_);
  }

  const Plan& plan_;
  const Settings& settings_;
  const pipeline::Services& services_;
  state::Store& store_;
  Halt& halt_;
  const std::vector<Point> points_;
  verdict::Report report_;

  std::vector<Events> events_;  // for each of the plan's sends and reads, like the next
  std::vector<Schedule> schedules_;
  std::vector<Events> seeds_;
  uint64_t next_sequence_ = 1;
  std::optional<LimitFinder> finder_;
  std::optional<Timeline> timeline_;
  std::vector<std::string> participants_;
  bool has_pipelines_ = false;
  std::vector<std::string> notes_;
};

}  // namespace

Result<verdict::Report> run_load_test(const Plan& plan, const Settings& settings,
                                      const pipeline::Services& services, const std::string& process,
                                      Halt& halt) {
  return LoadTest(plan, settings, services, halt).run(process);
}

Result<std::vector<TwinAddress>> twin_addresses(const Plan& plan, const std::string& run) {
  std::vector<std::string_view> roles(plan.seeds.size(), "seed");
  roles.insert(roles.end(), plan.sends.size(), "send");
  roles.insert(roles.end(), plan.reads.size(), "read");
  roles.insert(roles.end(), plan.watches.size(), "watch");
  const pipeline::Endpoints endpoints = plan.endpoints();
  std::vector<TwinAddress> addresses;
  for (size_t i = 0; i < endpoints.size(); ++i) {
    const config::Url& url = endpoints[i]->url;
    const auto twins = endpoints[i]->twins(Lane::test(run));
    if (twins.empty()) {
      return url.node.error(
          "{} has no twin, and a load test never uses production's address{}", url.shown,
          url.scheme.starts_with("http")
              ? "; give `twin:` another URL, or `header` if the service honours load-test-id"
              : "");
    }
    for (const auto& twin : twins) {
      const Status apart = pipeline::check_twin(*endpoints[i], *twin, endpoints);
      if (!apart) return url.node.error("{}", apart.error().message);
      addresses.push_back({std::string(roles[i]), url.shown, twin->address()});
    }
  }
  return addresses;
}

Result<std::set<TwinAddress>> pipelines_twin_addresses(state::Store& store, const std::string& run) {
  std::set<TwinAddress> addresses;
  // Reading a store would create it.
  if (!store.name().contains("://") && !std::filesystem::exists(store.name())) return addresses;
  for (auto& [process, samples] : WEIR_TRY(verdict::read_metrics(store, {}))) {
    for (auto& [name, help, labels, value] : samples) {
      if (name != pipeline::twin_metric.name || std::get<int64_t>(value) == 0) continue;
      std::string& address = labels["address"];
      const size_t at = std::min(address.rfind("/RUN/"), address.rfind("_RUN:"));
      if (at != std::string::npos) address.replace(at + 1, 3, run);
      addresses.insert({labels["role"], labels["twin_of"], address, labels["pipeline"]});
    }
  }
  return addresses;
}

}  // namespace weir::tools::load
