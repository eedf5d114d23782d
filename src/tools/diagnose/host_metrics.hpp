#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/diagnose/metric_curve.hpp"

namespace weir::tools::diagnose {

/// Whether a metric's name is that of something a host can run out of. Traffic and errors are not.
bool names_a_resource(std::string_view name);

struct Reading {
  std::string host;
  std::string service;  ///< Empty if it is about the whole host.
  std::string name;     ///< With its labels.
  int64_t time_us;
  double value;
  bool counter;
};

struct Anomaly {
  std::string evidence;
  /// It rose far above the host's own past, and stayed there. That needs no other sign.
  bool saturated = false;
  MetricCurve curve;
};

/// The resource metrics of all hosts. Over its budget, older readings are merged.
class HostMetrics {
 public:
  explicit HostMetrics(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  void add(const Reading& reading);
  bool knows(std::string_view host, std::string_view service) const {
    return !hosts_of(host, service).empty();
  }

  /// What is unusual on a host from one time to another, beside other times or else other hosts.
  std::vector<Anomaly> anomalies(std::string_view host, std::string_view service, int64_t from_us,
                                 int64_t to_us) const;

 private:
  struct Point {
    int64_t time_us;
    double value;
    auto operator<=>(const Point&) const = default;
  };

  struct Series {
    std::vector<Point> points;
    bool counter = false;
  };

  /// The values, or for a counter its rates, in the order of their times.
  struct Split {
    std::vector<double> within;
    std::vector<double> outside;
    std::vector<std::pair<int64_t, double>> all;
  };

  using Key = std::pair<std::string, std::string>;  // the name and the service

  std::vector<std::string> hosts_of(std::string_view host, std::string_view service) const;
  void thin(Series& series);
  static Split split(const Series& series, int64_t from_us, int64_t to_us);
  std::optional<double> on_other_hosts(std::string_view host, const Key& key, int64_t from_us,
                                       int64_t to_us) const;
  std::optional<double> percent_scale(const std::string& name, const Series& series) const;
  bool has_surged(std::string_view host, const Key& key, const Split& values, int64_t from_us,
                  int64_t to_us) const;
  std::optional<Anomaly> judge(std::string_view host, const Key& key, const Series& series, int64_t from_us,
                               int64_t to_us) const;

  const size_t budget_bytes_;
  size_t series_bytes_ = 0;
  size_t points_ = 0;
  std::map<std::string, std::map<Key, Series>, std::less<>> hosts_;
  std::multimap<std::string, std::string, std::less<>> by_short_name_;  // keys of `hosts_`
  std::set<std::pair<std::string, std::string>> by_service_;  // its own name for it, or its workload's
  std::map<std::string, double> highest_;                     // by name, on any host
};

}  // namespace weir::tools::diagnose
