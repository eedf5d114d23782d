#include "tools/diagnose/analyser.hpp"

#include <algorithm>
#include <ranges>

#include "base/log.hpp"
#include "tools/diagnose/window_json.hpp"

namespace weir::tools::diagnose {
namespace {

// How long a trace must have been quiet. Exporters commonly send every five seconds, and a missing line is
// taken for a symptom, so logs get longer.
constexpr auto wait_for_calls = std::chrono::seconds(1);
constexpr auto wait_for_logs = std::chrono::seconds(6);

}  // namespace

Analyser::Analyser(const Settings& settings)
    : settings_(settings),
      live_(settings.is_live()),
      catalog_(settings),
      patterns_(settings.shares().logs / 4),
      horizon_(settings.horizon, settings.shares().calls),
      traces_(settings),
      logs_(settings.shares().logs / 2),
      metrics_(settings.shares().metrics),
      examiner_(settings, catalog_, patterns_, paths_),
      tally_(settings) {}

PartitionId Analyser::partition_named(std::string_view name) {
  const size_t id = std::ranges::find(partitions_, name) - partitions_.begin();
  if (id == partitions_.size()) partitions_.emplace_back(name);
  return id;
}

void Analyser::add(Arrival& arrival) {
  const std::scoped_lock lock(mutex_);
  for (const Reading& reading : arrival.readings) metrics_.add(reading);
  logs_.add(arrival.lines);
  if (arrival.calls.calls.empty()) return;

  const PartitionId partition = partition_named(arrival.partition);
  if (partition != 0) {
    for (Call& call : arrival.calls.calls) call.partition = partition;
  }
  if (live_) tally_.set_clock(Clock::system().now());
  const size_t site_count = catalog_.site_count();
  tally_.count_calls(arrival.calls.calls, partition, site_count);
  traces_.choose_among(arrival.calls, site_count, [&](const Call& call) { tally_.count_failed_trace(call); });
  horizon_.append(arrival.calls);
  if (traces_.is_join_due(horizon_)) sweep(false);
}

void Analyser::revoke(std::string_view partition) {
  const std::scoped_lock lock(mutex_);
  const PartitionId id = partition_named(partition);
  horizon_.forget(id);
  traces_.forget(id);
  tally_.forget(id);
}

void Analyser::catch_up() {
  const std::scoped_lock lock(mutex_);
  sweep(false);
  if (now_ - logs_aged_ < std::max<Duration>(settings_.horizon, 2 * wait_for_logs)) return;
  logs_aged_ = now_;
  logs_.age();
}

void Analyser::finish() {
  const std::scoped_lock lock(mutex_);
  sweep(true);
  warn_of_unused_inputs();
}

// Each of these would otherwise pass for a sign of health.
void Analyser::warn_of_unused_inputs() {
  const auto& windows = tally_.windows();
  if (windows.empty()) return;
  if (windows.rbegin()->second.start_us == Window::baseline)
    log::warning("no call is between `since` and `until`; a time without a zone is UTC");
  const auto has_metrics = [&](SiteId id) {
    return metrics_.knows(catalog_.text(catalog_[id].host), catalog_.text(catalog_[id].service));
  };
  if (!settings_.metrics.empty() &&
      std::ranges::none_of(std::views::iota(size_t{1}, catalog_.site_count()), has_metrics))
    log::warning(
        "no metric is about a resource of a host in the calls; `hosts` can name the host at each address");
  if (!settings_.logs.empty() && !logs_matched_)
    log::warning("no log line has the trace id of a call that was examined");
}

Ripeness Analyser::ripeness_of(Trace& trace) {
  if (const size_t lines = logs_.empty() ? 0 : logs_.lines_of(trace.key).size(); lines > trace.lines) {
    trace.lines = lines;
    trace.changed = now_;
    trace.judged = Ripeness::unseen;
  }
  // In a file the baseline may be yet to come.
  if (!live_ && settings_.has_window() && settings_.in_window(trace.start_us)) return Ripeness::unseen;
  const Duration quiet = now_ - trace.changed;
  if (quiet >= wait_for_logs) return Ripeness::logs_complete;
  if (quiet >= wait_for_calls) return Ripeness::calls_complete;
  return live_ ? Ripeness::arriving : Ripeness::unseen;
}

void Analyser::sweep(bool last) {
  // In a file, a trace is complete once a whole sweep has brought it nothing.
  now_ = live_ ? Clock::system().now() : now_ + wait_for_logs;
  tally_.set_clock(now_);
  traces_.join(horizon_, now_);

  std::vector<std::pair<Trace*, Ripeness>> due;
  for (Trace& trace : traces_.all()) {
    const Ripeness ripeness = ripeness_of(trace);
    if (last || ripeness > trace.judged) due.emplace_back(&trace, last ? Ripeness::logs_complete : ripeness);
  }
  // Each is judged by what was learned from those before it, and the baseline comes first.
  std::ranges::sort(due, {}, [&](const auto& entry) {
    const int64_t start_us = entry.first->start_us;
    return std::tuple(settings_.in_window(start_us), settings_.is_near_window(start_us), start_us,
                      entry.first->key);
  });
  for (const auto& [trace, ripeness] : due) examine(*trace, ripeness);

  traces_.learn_limits(examiner_.timings());
  if (!last) horizon_.trim(settings_.shares().calls / 4);
  traces_.retire(horizon_, [&](Trace& trace) { examine(trace, Ripeness::logs_complete); });
  tally_.trim();
}

void Analyser::examine(Trace& trace, Ripeness ripeness) {
  const Ripeness before = std::exchange(trace.judged, ripeness);
  if (before >= ripeness || trace.spans.empty() || (before == Ripeness::calls_complete && trace.lines == 0))
    return;
  const std::span<const Line> lines = logs_.lines_of(trace.key);
  // Live, lines can also be missing because they are late, or have been dropped for their age.
  const bool has_logs = ripeness == Ripeness::logs_complete &&
                        (!lines.empty() || (!live_ && logs_.covers(trace.key, trace.start_us)));
  logs_matched_ |= !lines.empty();
  examiner_.open(trace.spans, lines);
  for (const Finding& finding : trace.findings) tally_.retract(finding, trace.partition, trace.id);
  trace.findings = examiner_.judge(trace.sampled && has_logs);
  for (Finding& finding : trace.findings) tally_.add(finding, trace.partition, trace.id);
  for (const Finding& finding : trace.findings) {
    if (settings_.in_window(finding.time_us)) examples_.offer(trace.id, examiner_.tree(), finding.key, now_);
  }

  if (!trace.sampled || trace.failed || ripeness < Ripeness::calls_complete) return;
  trace.services_learned = examiner_.learn_times(trace.services_learned);
  if (has_logs && !std::exchange(trace.logs_learned, true)) examiner_.learn_logs();
}

// A cause that only the metrics show has no findings to take its examples from.
void Analyser::add_examples(Cause& cause) {
  if (!cause.examples.empty()) return;
  const auto is_there = [&](const Span& span) {
    const Site& site = catalog_[span.call.site];
    return settings_.in_window(span.call.start_us) && catalog_.text(site.service) == cause.service &&
           catalog_.text(site.host) == cause.host;
  };
  for (const Trace& trace : traces_.all()) {
    if (std::ranges::any_of(trace.spans, is_there)) cause.examples.push_back(trace.id);
    if (cause.examples.size() == Count::most_examples) break;
  }
}

Diagnosis Analyser::diagnose() {
  const std::scoped_lock lock(mutex_);
  // Of two counts of one partition's window, the one that saw more of it stands.
  std::map<Tally::Key, const Window*> chosen;
  for (const auto& [key, window] : stored_) chosen[key] = &window;
  for (const auto& [key, window] : tally_.windows()) {
    const Window*& other = chosen[key];
    if (other == nullptr || other->total_calls() <= window.total_calls()) other = &window;
  }
  const auto windows = chosen | std::views::values | std::ranges::to<std::vector>();
  Diagnosis diagnosis = rank(windows, {settings_, catalog_, paths_, metrics_});
  for (Cause& cause : diagnosis.causes) {
    add_examples(cause);
    cause.example_traces = examples_.find(cause.examples);
  }
  const std::optional<int64_t> shortest_us = horizon_.shortest_us();
  diagnosis.horizon_shortened = shortest_us || traces_.cut_short();
  diagnosis.horizon_seconds =
      shortest_us ? static_cast<double>(*shortest_us) / 1e6 : to_seconds(settings_.horizon);
  return diagnosis;
}

void Analyser::drop_unchanged_since(Instant when) {
  const std::scoped_lock lock(mutex_);
  tally_.drop_unchanged_since(when);
  examples_.drop_older_than(when);
}

std::vector<state::IncidentPart> Analyser::changed_parts() {
  const std::scoped_lock lock(mutex_);
  const Instant since = std::exchange(parts_taken_, Clock::system().now());
  std::vector<state::IncidentPart> parts;
  for (const auto& [key, window] : tally_.windows()) {
    if (key.second == 0 || window.changed < since) continue;
    std::string document = window_to_json(window, catalog_, paths_);
    const auto revision = static_cast<int64_t>(hash_of(document));
    parts.emplace_back(partitions_[key.second], key.first, window.total_calls(), revision,
                       std::move(document));
  }
  return parts;
}

void Analyser::set_stored_parts(std::span<const state::IncidentPart> parts) {
  const std::scoped_lock lock(mutex_);
  auto before = std::exchange(stored_, {});
  for (const state::IncidentPart& part : parts) {
    const Tally::Key key(part.window_us, partition_named(part.partition));
    if (part.document.empty()) {
      stored_.insert(before.extract(key));
    } else if (Result<Window> window = window_from_json(part.document, catalog_, paths_)) {
      stored_[key] = std::move(*window);
    } else {
      log::warning("ignoring the stored counts of {}: {}", part.partition, window.error().message);
    }
  }
}

}  // namespace weir::tools::diagnose
