#include "tools/diagnose/incident_keeper.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "tools/diagnose/related_causes.hpp"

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

// The window in which an incident last grew must have ended, or it would open the incident again.
Duration quiet_time(const Settings& settings) {
  return std::max<Duration>(settings.horizon, 2 * between_reminders);
}

}  // namespace

IncidentKeeper::IncidentKeeper(const Settings& settings, Analyser& analyser, state::Store& store,
                               Announce announce, Send send)
    : settings_(settings),
      analyser_(analyser),
      store_(store),
      announce_(std::move(announce)),
      send_(std::move(send)),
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

// Gives each incident its causes of now, and opens one for each new trouble. Returns them all.
Diagnosis IncidentKeeper::share_out() {
  Diagnosis whole = analyser_.diagnose();
  std::erase_if(whole.causes, [&](const Cause& cause) {
    return over_us_.contains(cause.service) && cause.last_us <= over_us_.at(cause.service);
  });
  std::vector<std::vector<Cause>> shares(incidents_.size());
  for (const std::vector<Cause>& trouble : separate_troubles(whole.causes)) {
    const auto known = std::ranges::find_if(incidents_, [&](const Incident& each) {
      return are_related({each.diagnosis.causes.data(), 1}, trouble);
    });
    (known == incidents_.end() ? shares.emplace_back() : shares[known - incidents_.begin()])
        .append_range(trouble);
  }
  incidents_.resize(shares.size(),
                    {.label = {.name = settings_.name, .since_us = INT64_MAX, .until_us = -1}});
  for (auto [incident, causes] : std::views::zip(incidents_, shares)) {
    std::ranges::stable_sort(causes, std::greater(), &Cause::score);
    incident.diagnosis = whole;
    incident.diagnosis.causes = std::move(causes);
  }
  std::ranges::stable_partition(incidents_,
                                [](const Incident& each) { return each.diagnosis.causes.empty(); });
  return whole;
}

std::optional<IncidentLabel> IncidentKeeper::main_label() const {
  if (incidents_.empty()) return std::nullopt;
  return std::ranges::max_element(
             incidents_, {},
             [](const Incident& each) {
               return std::pair(each.label.open,
                                each.diagnosis.causes.empty() ? 0 : each.diagnosis.causes.front().score);
             })
      ->label;
}

void IncidentKeeper::keep(Incident& incident, bool open) {
  IncidentLabel& label = incident.label;
  const std::vector<Cause>& causes = incident.diagnosis.causes;
  for (const Cause& cause : causes) {
    label.since_us = std::min(label.since_us, cause.first_us);
    label.until_us = std::max(label.until_us, cause.last_us);
  }
  label.open = open;
  if (label.id.empty())
    label.id = fmt::format(
        "{:012x}", hash_of(fmt::format("{} {} {}", scope_, label.since_us, causes.front().service)) >> 16);
  if (Clock::system().now() < store_retry_) return;

  state::StoredIncident stored{label.id, scope_, label.since_us, label.until_us, settings_.keep};
  if (!causes.empty()) stored.at_fault = causes.front().service;
  for (const Cause& cause : causes) {
    for (const auto& path : cause.paths | std::views::keys) stored.services.insert_range(path);
  }
  succeeded(state::save_incident(store_, stored, [&](const std::string& id) {
    label.id = id;
    return as_json(incident.diagnosis, label);
  }));
}

// Keeps the incident, and returns whether there is news of it. Without causes, late calls have explained it
// away.
bool IncidentKeeper::follow(Incident& incident, Instant now) {
  const std::vector<Cause>& causes = incident.diagnosis.causes;
  const int64_t traces =
      std::ranges::fold_left(causes | std::views::transform(&Cause::traces), 0, std::plus<int64_t>());
  const bool counts_changed = std::exchange(incident.traces, traces) != traces;
  const auto goes_on = [&](const Cause& cause) { return cause.last_us > incident.label.until_us; };
  if (counts_changed || std::ranges::any_of(causes, goes_on)) incident.grew = now;
  if (causes.empty() || now - incident.grew > quiet_time(settings_)) {
    for (const Cause& cause : causes) over_us_[cause.service] = incident.label.until_us;
    keep(incident, false);
    return true;
  }

  std::string outline = outline_of(incident.diagnosis);
  const bool is_news = outline != incident.announced_causes ||
                       (traces != incident.announced_traces && now - incident.announced >= between_reminders);
  if (std::exchange(incident.kept_calls, incident.diagnosis.calls) != incident.diagnosis.calls ||
      counts_changed || is_news)
    keep(incident, true);
  if (!is_news) return false;
  incident.announced_causes = std::move(outline);
  incident.announced_traces = traces;
  incident.announced = now;
  return true;
}

void IncidentKeeper::update() {
  const Instant now = Clock::system().now();
  if (now - tidied_ > between_reminders) {
    tidied_ = now;
    drop_older_than(longest_view);
  }
  analyser_.catch_up();
  swap_parts();
  const Diagnosis whole = share_out();
  bool any_news = false;
  for (Incident& incident : incidents_) {
    if (!follow(incident, now)) continue;
    any_news = true;
    send_(incident.diagnosis, incident.label);
  }
  if (!any_news) return;
  announce_(whole, main_label());
  std::erase_if(incidents_, [](const Incident& each) { return !each.label.open; });
  if (!incidents_.empty() || whole.causes.empty()) return;
  drop_older_than(quiet_time(settings_) - between_reminders - std::chrono::seconds(2));
  over_us_.clear();
}

void IncidentKeeper::finish() {
  analyser_.finish();
  store_retry_ = {};
  swap_parts();
  const Diagnosis whole = share_out();
  for (Incident& incident : incidents_) {
    keep(incident, settings_.is_live() && !incident.diagnosis.causes.empty());
    send_(incident.diagnosis, incident.label);
  }
  announce_(whole, main_label());
}

}  // namespace weir::tools::diagnose
