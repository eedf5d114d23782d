#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/diagnose/metric_curve.hpp"

namespace weir::tools::diagnose {

struct ExampleTrace {
  struct Step {
    std::string service;
    std::string host;
    std::string method;
    std::string code;  ///< Only that of a failure.
    uint32_t depth = 0;
    int64_t start_us = 0;  ///< After the first call's.
    int64_t duration_us = 0;
    bool failed = false;
  };

  std::string id;
  size_t all_calls = 0;
  std::vector<Step> calls;  ///< Each is followed by those that it made. Of a large trace, only some.
};

struct Cause {
  std::string service;
  std::string host;
  /// "failure", "timeout", "exhausted_host", "slow", "network", "new_logs" or "missing_logs".
  std::string_view kind;
  double score = 0;
  int64_t traces = 0;
  int64_t first_us = 0;
  int64_t last_us = 0;
  std::vector<std::string> evidence;
  std::vector<std::string> examples;
  /// The traces that came by each chain of services, from the outermost to this one.
  std::map<std::vector<std::string>, int64_t> paths;
  std::vector<MetricCurve> metrics;
  std::vector<ExampleTrace> example_traces;

  bool is_failure() const { return kind == "failure" || kind == "timeout"; }
  /// Healthy traffic, if it is sparse, has oddities that score as much.
  bool is_tentative() const { return !is_failure() && score < 20; }
};

/// Failures that were tried again with success.
struct Retried {
  std::string service;
  std::string host;
  int64_t calls = 0;
};

struct Diagnosis {
  uint64_t calls = 0;          ///< All, the baseline's too.
  uint64_t failed_traces = 0;  ///< Not the baseline's.
  uint64_t baseline_calls = 0;
  uint64_t baseline_failed_traces = 0;

  double horizon_seconds = 0;
  bool horizon_shortened = false;

  std::vector<Cause> causes;  ///< Best first.
  std::vector<Retried> retried;
};

/// A diagnosis that found causes, as it is kept and sent.
struct IncidentLabel {
  std::string id;
  std::string name;
  int64_t since_us = 0;
  int64_t until_us = 0;
  bool open = false;
};

std::string as_json(const Diagnosis& diagnosis, const std::optional<IncidentLabel>& incident);
/// For a terminal.
std::string as_tree(const Diagnosis& diagnosis, const std::optional<IncidentLabel>& incident);
std::string as_graphviz(const Diagnosis& diagnosis);

}  // namespace weir::tools::diagnose
