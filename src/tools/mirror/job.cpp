#include "tools/mirror/job.hpp"

#include <charconv>
#include <ranges>

#include "base/log.hpp"
#include "base/text.hpp"
#include "pipeline/twins.hpp"
#include "state/run_watcher.hpp"
#include "tools/mirror/events.hpp"
#include "tools/mirror/results.hpp"
#include "tools/mirror/turns.hpp"

namespace weir::tools::mirror {
namespace {

using state::MirrorJob;
using state::Participant;

Result<MirrorJob> find_job(state::Store& store, const Plan& plan, const std::string& run) {
  for (const MirrorJob& job : WEIR_TRY(state::mirror_jobs(store))) {
    if (run == "last" ? job.plan == plan.file.string() : job.run == run) return job;
  }
  if (run == "last") return config_error("{} holds no job of {}", store.name(), plan.file.string());
  return config_error("{} holds no mirror job \"{}\"; `weir mirror PLAN --jobs` lists them", store.name(),
                      run);
}

// The lease of a process that has crashed takes a moment to run out.
Status await_abandoned(state::Store& store, const std::string& run, const std::stop_token& interrupt) {
  const Instant deadline = Clock::system().now() + (2 * state::RunLease::length);
  do {
    const std::optional<state::Run> found = WEIR_TRY(state::find_run(store, run));
    if (found && found->state == state::Run::State::open) continue;
    WEIR_TRY(state::await_stop(store, run, 2 * state::RunLease::length));
    return {};
  } while (Clock::system().now() < deadline && sleep_for(std::chrono::milliseconds(100), interrupt));
  return fatal("{} is still running; stop it first with `weir kill {}`", run, run);
}

Result<MirrorJob> job_to_resume(state::Store& store, const Plan& plan, const std::string& run,
                                const std::stop_token& interrupt) {
  const MirrorJob found = WEIR_TRY(find_job(store, plan, run));
  if (found.fingerprint != plan.fingerprint) {
    return config_error(
        "the plan or one of its pipelines has changed since {} began; start a new run, or use --again",
        found.run);
  }
  WEIR_TRY(await_abandoned(store, found.run, interrupt));
  MirrorJob job = WEIR_TRY(find_job(store, plan, found.run));
  ++job.attempt;
  return job;
}

// The count on the first line, and then the examples.
std::string encode(const verdict::Unreadable& unreadable) {
  std::string text = std::to_string(unreadable.count);
  for (const std::string& line : unreadable.first) text += "\n" + printable(line);
  return text;
}

void decode(std::string_view text, verdict::Unreadable& unreadable) {
  std::from_chars(text.begin(), text.end(), unreadable.count);
  unreadable.first.assign_range(
      split(text, '\n') | std::views::drop(1) |
      std::views::transform([](std::string_view line) { return std::string(line); }));
}

class Attempt {
 public:
  Attempt(const Plan& plan, const pipeline::Services& services)
      : plan_(plan), services_(services), store_(services.runs->store()) {}

  Status choose_job(const JobChoice& choice, const std::stop_token& interrupt) {
    if (!choice.resume.empty()) {
      job_ = WEIR_TRY(job_to_resume(store_, plan_, choice.resume, interrupt));
      return {};
    }
    job_ = {.run = state::new_run_id(plan_.name), .plan = plan_.file, .fingerprint = plan_.fingerprint};
    if (choice.again.empty()) return {};
    const MirrorJob earlier = WEIR_TRY(find_job(store_, plan_, choice.again));
    if (earlier.done != earlier.events)
      log::warning("{} did not finish, so some events were never compared", earlier.run);
    earlier_ = earlier.run;
    return {};
  }

  Result<verdict::Report> run(const std::stop_token& interrupt) {
    const state::Run opened = WEIR_TRY(state::open_run(store_, job_.run, "mirror", state::RunLease::length));
    const state::RunLease lease(store_, job_.run);
    const auto run = WEIR_TRY(services_.runs->join(job_.run));
    if (run == nullptr) return fatal("{} was ended before it began", job_.run);
    std::stop_source cancel;
    const std::stop_callback on_interrupt(interrupt, [&] { cancel.request_stop(); });
    const std::jthread sentry([&](const std::stop_token& done) {
      if (run->wait(done) != state::Run::State::open) cancel.request_stop();
    });

    services_.runs->report(job_.run, {plan_.name, Participant::State::ready});
    const Status worked = work(Lane::test(opened.id, opened.opened_ms), cancel.get_token());
    services_.runs->report(job_.run, {plan_.name, Participant::State::stopped});
    if (!worked && worked.error().kind == ErrorKind::config) return Failure(worked.error());
    if (worked) return report({});
    log::info("to go on: weir mirror {} --resume {}", plan_.file.string(), job_.run);
    if (interrupt.stop_requested()) return report("interrupted");
    if (run->is_open()) return report(worked.error().message);
    return report(fmt::format("the run was {}{}{}", name_of(run->state()), run->reason().empty() ? "" : ": ",
                              run->reason()));
  }

 private:
  Status work(const Lane& lane, const std::stop_token& cancel) {
    const pipeline::Endpoints twinned = plan_.twinned();
    pipeline::Endpoints production = twinned;
    production.push_back(plan_.source.get());
    WEIR_TRY(pipeline::prepare_twins(store_, twinned, lane, plan_.file, production, cancel));
    if (!job_.events) WEIR_TRY(copy_events(cancel));
    WEIR_TRY(state::save_mirror_job(store_, job_));
    if (!twinned.empty()) WEIR_TRY(state::await_ready(store_, job_.run, cancel));
    log::info("{}: replaying {}", job_.run, counted(*job_.events - job_.done, "event"));
    return play_turns(plan_, job_, lane, store_, services_, cancel);
  }

  // A job that is made of another's events is saved only with all of them, so it is never resumed from the
  // source.
  Status copy_events(const std::stop_token& cancel) {
    WEIR_TRY(state::clear_mirror_turns(store_, job_.run));
    TurnWriter turns(store_, job_.run);
    if (earlier_.empty()) {
      WEIR_TRY(state::save_mirror_job(store_, job_));
      verdict::Unreadable unreadable;
      WEIR_TRY(choose_events(plan_, turns, unreadable, cancel));
      job_.unreadable = encode(unreadable);
    } else {
      WEIR_TRY(WEIR_TRY(Results::of(store_, earlier_)).for_each_differing([&](std::string_view line) {
        return cancel.stop_requested() ? fatal("interrupted") : turns.add(line);
      }));
    }
    job_.events = WEIR_TRY(turns.finish());
    return {};
  }

  Result<verdict::Report> report(std::string abort_reason) const {
    verdict::Report report{
        .kind = "mirror", .name = plan_.name, .run = job_.run, .abort_reason = std::move(abort_reason)};
    report.figures.add("events", job_.events.value_or(0));
    WEIR_TRY(WEIR_TRY(Results::of(store_, job_.run)).add_to(report, plan_));
    verdict::Unreadable unreadable;
    decode(job_.unreadable, unreadable);
    unreadable.add_to(report);
    WEIR_TRY(verdict::save_report(store_, report));
    return report;
  }

  const Plan& plan_;
  const pipeline::Services& services_;
  state::Store& store_;
  MirrorJob job_;
  std::string earlier_;
};

}  // namespace

Result<verdict::Report> run_job(const Plan& plan, const JobChoice& choice, const pipeline::Services& services,
                                const std::stop_token& interrupt) {
  Attempt attempt(plan, services);
  WEIR_TRY(attempt.choose_job(choice, interrupt));
  return attempt.run(interrupt);
}

}  // namespace weir::tools::mirror
