#include "tools/diagnose/incident_keeper.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace weir::tools::diagnose {
namespace {

constexpr Duration longest_view = std::chrono::minutes(15);
constexpr Duration between_reminders = std::chrono::seconds(10);

// Brokers can be listed in any order, so only a topic's name counts.
std::string scope_of(const Settings& settings) {
  std::string scope = settings.name;
  for (const Input& input : settings.calls) {
    const config::Url& url = input.source.spec->url;
    scope += " " + (url.scheme == "kafka"  ? url.path
                    : url.scheme == "file" ? absolute(url.local_path()).string()
                                           : url.shown);
  }
  return scope;
}

// The best cause, and the others in any order.
std::string outline_of(const Diagnosis& diagnosis) {
  std::set<std::string> causes;
  for (const Cause& cause : diagnosis.causes)
    causes.insert(fmt::format("{} {} {} {}", !causes.empty(), cause.kind, cause.service, cause.host));
  return std::ranges::fold_left(causes, std::string(), std::plus());
}

}  // namespace

IncidentKeeper::IncidentKeeper(const Settings& settings, Analyser& analyser, state::Store& store,
                               Announce announce)
    : settings_(settings),
      analyser_(analyser),
      store_(store),
      announce_(std::move(announce)),
      scope_(scope_of(settings)),
      shares_(std::ranges::any_of(settings.calls, [](const Input& input) {
        return input.source.spec->url.scheme == "kafka" && !input.source.spec->bounded();
      })) {}

bool IncidentKeeper::succeeded(const Status& status) {
  if (status) return true;
  store_retry_ = Clock::system().now() + std::chrono::seconds(5);
  if (throttle_.allows()) log::warning("incidents are not being kept or shared: {}", status.error().message);
  return false;
}

void IncidentKeeper::swap_parts() {
  if (!shares_ || Clock::system().now() < store_retry_) return;
  for (state::IncidentPart& part : analyser_.changed_parts())
    unsaved_[{part.partition, part.window_us}] = std::move(part);
  const auto parts = unsaved_ | std::views::values | std::ranges::to<std::vector>();
  if (!parts.empty() && !succeeded(state::save_incident_parts(store_, scope_, parts))) return;
  unsaved_.clear();
  succeeded(state::load_incident_parts(store_, scope_, revisions_).transform([&](const auto& stored) {
    analyser_.set_stored_parts(stored);
  }));
}

void IncidentKeeper::drop_older_than(Duration age) {
  analyser_.drop_unchanged_since(Clock::system().now() - age);
  if (shares_ && Clock::system().now() >= store_retry_)
    succeeded(state::drop_incident_parts(store_, scope_, age));
}

void IncidentKeeper::keep(const Diagnosis& diagnosis, bool open) {
  if (!incident_) incident_ = {.name = settings_.name, .since_us = INT64_MAX};
  for (const Cause& cause : diagnosis.causes) {
    incident_->since_us = std::min(incident_->since_us, cause.first_us);
    incident_->until_us = std::max(incident_->until_us, cause.last_us);
  }
  incident_->open = open;
  if (incident_->id.empty())
    incident_->id = fmt::format("{:012x}", hash_of(fmt::format("{} {}", scope_, incident_->since_us)) >> 16);
  if (Clock::system().now() < store_retry_) return;

  state::StoredIncident stored{incident_->id, scope_, incident_->since_us, incident_->until_us,
                               settings_.keep};
  for (const Cause& cause : diagnosis.causes) {
    for (const auto& path : cause.paths | std::views::keys) stored.services.insert_range(path);
  }
  succeeded(state::save_incident(store_, stored, [&](const std::string& id) {
    incident_->id = id;
    return as_json(diagnosis, incident_);
  }));
}

void IncidentKeeper::close(const Diagnosis& diagnosis) {
  keep(diagnosis, false);
  announce_(diagnosis, incident_);
  incident_.reset();
  announced_causes_.clear();
  traces_ = 0;
}

void IncidentKeeper::update() {
  const Instant now = Clock::system().now();
  if (now - tidied_ > between_reminders) {
    tidied_ = now;
    drop_older_than(longest_view);
  }
  analyser_.catch_up();
  swap_parts();
  const Diagnosis diagnosis = analyser_.diagnose();
  if (diagnosis.causes.empty()) {
    if (incident_) close(diagnosis);  // late calls have explained it away
    return;
  }

  const int64_t traces = std::ranges::fold_left(diagnosis.causes | std::views::transform(&Cause::traces), 0,
                                                std::plus<int64_t>());
  const bool counts_changed = std::exchange(traces_, traces) != traces;
  const bool goes_on =
      !incident_ || std::ranges::max(diagnosis.causes, {}, &Cause::last_us).last_us > incident_->until_us;
  if (counts_changed || goes_on) grew_ = now;
  // The window in which it last grew must have ended, or it would open the incident again.
  if (const Duration quiet = std::max<Duration>(settings_.horizon, 2 * between_reminders);
      now - grew_ > quiet) {
    close(diagnosis);
    drop_older_than(quiet - between_reminders - std::chrono::seconds(2));
    return;
  }

  std::string causes = outline_of(diagnosis);
  const bool is_news =
      causes != announced_causes_ || (traces != announced_traces_ && now - announced_ >= between_reminders);
  if (std::exchange(calls_, diagnosis.calls) != diagnosis.calls || counts_changed || is_news)
    keep(diagnosis, true);
  if (!is_news) return;
  announced_causes_ = std::move(causes);
  announced_traces_ = traces;
  announced_ = now;
  announce_(diagnosis, incident_);
}

void IncidentKeeper::finish() {
  analyser_.finish();
  store_retry_ = {};
  swap_parts();
  const Diagnosis diagnosis = analyser_.diagnose();
  if (incident_ || !diagnosis.causes.empty())
    keep(diagnosis, settings_.is_live() && !diagnosis.causes.empty());
  announce_(diagnosis, incident_);
}

}  // namespace weir::tools::diagnose
