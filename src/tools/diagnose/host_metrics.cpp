#include "tools/diagnose/host_metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/log.hpp"
#include "base/text.hpp"
#include "tools/diagnose/host_names.hpp"

namespace weir::tools::diagnose {
namespace {

constexpr size_t most_points = 4096;  // of one series
constexpr size_t least_points = 3;    // for a baseline

bool mentions(std::string_view lower_name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return lower_name.contains(word); });
}

double quantile(std::vector<double> values, double share) {
  const auto place = values.begin() + static_cast<ptrdiff_t>(share * values.size());
  std::ranges::nth_element(values, place);
  return *place;
}

std::string shown(double value) { return fmt::format("{:.{}f}", value, std::abs(value) < 10 ? 2 : 0); }

// Whether a quarter of the readings are above `level`. One early reading may be the end of an earlier
// trouble.
bool stays_above(const std::vector<double>& values, double level) {
  const auto above = std::ranges::count_if(values, [&](double value) { return value > level; });
  return (values.back() > level || above > 1) && above * 4 >= std::ssize(values);
}

}  // namespace

bool names_a_resource(std::string_view name) {
  const std::string lower = to_lower(name);
  return !mentions(lower, {"_bucket", "_created", "upload", "download", "payload"}) &&
         mentions(
             lower,
             {"cpu",     "mem",        "heap",       "rss",     "swap",    "gc",       "garbage",    "thread",
              "pool",    "conn",       "queue",      "backlog", "load",    "disk",     "lock",       "wait",
              "pending", "active",     "busy",       "worker",  "db",      "database", "sql",        "quer",
              "fds",     "descriptor", "goroutine",  "throttl", "saturat", "utiliz",   "pressure",   "lag",
              "sock",    "tcp",        "retrans",    "drop",    "loss",    "_fs_",     "filesystem", "inode",
              "iops",    "_io_",       "open_files", "oom"});
}

void HostMetrics::add(const Reading& reading) {
  const Key key(reading.name, reading.service);
  const auto host = hosts_.find(reading.host);
  if (host == hosts_.end() || !host->second.contains(key)) {
    if (series_bytes_ > budget_bytes_ / 2) {
      static log::Throttle throttle;
      if (throttle.allows())
        log::warning("there is no room for more metrics, such as {}; raise `memory`", reading.name);
      return;
    }
    series_bytes_ += 512 + (2 * reading.name.size());
    const std::string name = short_name(reading.host);
    if (host == hosts_.end()) by_short_name_.emplace(name, reading.host);
    by_service_.emplace(reading.service.empty() ? std::string(workload_of(name)) : to_lower(reading.service),
                        reading.host);
  }
  Series& series = hosts_[reading.host][key];
  series.counter = reading.counter;
  series.points.emplace_back(reading.time_us, reading.value);
  double& highest = highest_[reading.name];
  highest = std::max(highest, reading.value);
  ++points_;
  if (series.points.size() >= most_points) thin(series);
  if (points_ * sizeof(Point) < budget_bytes_ / 2) return;
  for (auto& of_host : hosts_ | std::views::values) {
    for (Series& each : of_host | std::views::values) thin(each);
  }
}

// Of each two in the older three quarters the higher stays, which is right for counters too.
void HostMetrics::thin(Series& series) {
  std::ranges::sort(series.points);
  const std::vector<Point> all = std::exchange(series.points, {});
  size_t i = 0;
  for (; i + 1 < all.size() * 3 / 4; i += 2)
    series.points.push_back(std::ranges::max(all[i], all[i + 1], {}, &Point::value));
  series.points.append_range(std::span(all).subspan(i));
  points_ -= all.size() - series.points.size();
}

HostMetrics::Split HostMetrics::split(const Series& series, int64_t from_us, int64_t to_us) {
  std::vector<Point> points = series.points;
  std::ranges::sort(points);
  // A reading tells of the time since the last, so the first one after the end counts if none came before it.
  const auto next = std::ranges::lower_bound(points, from_us, {}, &Point::time_us);
  constexpr int64_t longest_period_us = 120'000'000;
  if (next != points.end() && next->time_us > to_us && next->time_us - longest_period_us < to_us)
    to_us = next->time_us;

  Split result;
  for (size_t i = series.counter ? 1 : 0; i < points.size(); ++i) {
    double value = points[i].value;
    if (series.counter) {
      value = (value - points[i - 1].value) * 1e6 /
              static_cast<double>(points[i].time_us - points[i - 1].time_us);
      if (!std::isfinite(value) || value < 0) continue;  // a repeat, or a restart
    }
    (points[i].time_us >= from_us && points[i].time_us <= to_us ? result.within : result.outside)
        .push_back(value);
    result.all.emplace_back(points[i].time_us, value);
  }
  return result;
}

std::optional<double> HostMetrics::on_other_hosts(std::string_view host, const Key& key, int64_t from_us,
                                                  int64_t to_us) const {
  constexpr size_t enough = 15;
  std::vector<double> medians;
  for (const auto& [other, all] : hosts_) {
    const auto found = all.find(key);
    if (other == host || found == all.end()) continue;
    const Split values = split(found->second, from_us, to_us);
    if (!values.within.empty()) medians.push_back(quantile(values.within, 0.5));
    if (medians.size() == enough) break;
  }
  return medians.empty() ? std::nullopt : std::optional(quantile(medians, 0.49));
}

// What makes a percentage of the metric, if it is a share of some capacity.
std::optional<double> HostMetrics::percent_scale(const std::string& name, const Series& series) const {
  const std::string lower = to_lower(name.substr(0, name.find('{')));
  const double highest = highest_.at(name);
  if (series.counter) return std::nullopt;
  if (mentions(lower, {"percent", "pct"})) return 1;
  const bool has_unit =
      mentions(lower, {"byte", "kb", "mb", "gb", "core", "time", "second", "load", "count"});
  const bool is_share = mentions(lower, {"util", "_ratio", ".ratio"}) ||
                        (mentions(lower, {"cpu", "mem"}) && !has_unit && highest <= 105);
  return is_share ? std::optional(highest <= 2 ? 100 : 1) : std::nullopt;
}

// With no capacity to measure it by, it must be far above both its own past and the other hosts, whose load
// would have risen too.
bool HostMetrics::has_surged(std::string_view host, const Key& key, const Split& values, int64_t from_us,
                             int64_t to_us) const {
  constexpr size_t enough_points = 8;
  if (values.outside.size() < enough_points) return false;
  const double level = std::max(4 * quantile(values.outside, 0.5), 2 * quantile(values.outside, 0.8));
  if (!stays_above(values.within, level)) return false;
  const std::optional<double> others = on_other_hosts(host, key, from_us, to_us);
  return others && level + *others > 0 && stays_above(values.within, std::max(level, 3 * *others));
}

std::optional<Anomaly> HostMetrics::judge(std::string_view host, const Key& key, const Series& series,
                                          int64_t from_us, int64_t to_us) const {
  const Split values = split(series, from_us, to_us);
  if (values.within.empty()) return std::nullopt;
  const bool is_spare = mentions(to_lower(key.first), {"idle", "free", "avail"});
  const std::optional<double> scale = percent_scale(key.first, series);
  const double extreme = quantile(values.within, is_spare ? 0.19 : 0.8);

  // A host that has been full all along is compared with the others.
  bool own = values.outside.size() >= least_points;
  std::optional<double> usual = own ? std::optional(quantile(values.outside, 0.5)) : std::nullopt;
  if (!own || (scale && !is_spare && *usual * *scale >= 85)) {
    const std::optional<double> others = on_other_hosts(host, key, from_us, to_us);
    own = own && !others;
    if (others) usual = others;
  }

  Anomaly anomaly{fmt::format("{} was {}{}", key.first, shown(extreme), series.counter ? " a second" : "")};
  if (usual)
    anomaly.evidence +=
        fmt::format(", against {} {}", shown(*usual), own ? "at other times" : "on other hosts");
  bool unusual = false;
  if (is_spare) {
    unusual = usual && *usual > 0 && extreme <= *usual / 10;
  } else if (scale) {
    const double percent = extreme * *scale;
    const double rise = percent - (usual.value_or(0) * *scale);
    unusual = usual ? rise >= 40 || (percent >= 80 && rise >= 20) : percent >= 90;
    anomaly.saturated = unusual && own && stays_above(values.within, (extreme + *usual) / 2);
  } else if (usual) {
    unusual =
        extreme > 0 && extreme >= 2 * *usual && (!own || extreme > 1.25 * quantile(values.outside, 0.75));
    anomaly.saturated = unusual && has_surged(host, key, values, from_us, to_us);
  }
  if (!unusual) return std::nullopt;
  anomaly.curve = {key.first, series.counter, usual, values.all};
  anomaly.curve.thin(is_spare);
  return anomaly;
}

// The host itself, however it is spelled; or else what is known of its service as a whole; or else, if the
// calls name no host, each of the service's.
std::vector<std::string> HostMetrics::hosts_of(std::string_view host, std::string_view service) const {
  if (hosts_.contains(host)) return {std::string(host)};
  const std::string name = short_name(host);
  const std::string lower_service = to_lower(service);
  std::vector<std::string> found;
  for (const std::string_view wanted :
       {std::string_view(name), std::string_view(lower_service), workload_of(name)}) {
    const auto [first, last] = by_short_name_.equal_range(wanted);
    found.assign_range(std::ranges::subrange(first, last) | std::views::values);
    if (!found.empty()) return found;
  }
  if (hosts_.contains(service)) return {std::string(service)};
  if (!is_address(host) && host != service) return {};
  for (auto at = by_service_.lower_bound({lower_service, ""});
       at != by_service_.end() && at->first == lower_service; ++at)
    found.push_back(at->second);
  return found;
}

std::vector<Anomaly> HostMetrics::anomalies(std::string_view host, std::string_view service, int64_t from_us,
                                            int64_t to_us) const {
  std::vector<Anomaly> result;
  const std::vector<std::string> hosts = hosts_of(host, service);
  for (const std::string& name : hosts) {
    for (const auto& [key, series] : hosts_.at(name)) {
      if (!key.second.empty() && !equals_ignoring_case(key.second, service)) continue;
      std::optional<Anomaly> anomaly = judge(name, key, series, from_us, to_us);
      if (!anomaly) continue;
      if (hosts.size() > 1) anomaly->evidence.insert(0, fmt::format("on {}, ", name));
      result.push_back(std::move(*anomaly));
    }
  }
  std::ranges::stable_partition(result, &Anomaly::saturated);
  return result;
}

}  // namespace weir::tools::diagnose
