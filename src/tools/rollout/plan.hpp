#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verdict/guard.hpp"
#include "verdict/prometheus.hpp"

namespace weir::tools::rollout {

/// The PromQL that measures a variant which weir does not run.
struct Queries {
  std::string records;
  std::string errors;
  std::string p99;
  std::string cpu;

  void declare(config::Options& options);
};

/// A variant, and where it is measured: in a pipeline, by Prometheus, or else at the flag steps.
struct Side {
  std::string variant;
  std::string pipeline;
  std::optional<config::Node> prometheus;
  std::optional<Queries> queries;
  std::optional<verdict::Prometheus::Server> server;  ///< From `prometheus`.

  void declare(config::Options& options);
  bool has_latency() const { return !queries || !queries->p99.empty(); }
  bool has_cpu() const { return queries ? !queries->cpu.empty() : !pipeline.empty(); }
};

struct Stage {
  double percent = 0;
  Duration length{};

  void declare(config::Options& options);
};

/// How much worse than the old variant the new one may be.
struct Limits {
  verdict::Allowance errors{1, true};
  double p99 = 2;
  Duration p99_floor = std::chrono::milliseconds(100);
  std::optional<double> cpu;
  size_t records = 100;

  void declare(config::Options& options);
};

struct Plan {
  std::string flag;
  Side old_side{"old"};
  Side new_side{"new"};
  std::vector<Stage> stages;
  Limits limits;
  Duration patience = std::chrono::minutes(5);
  std::vector<verdict::Guard> guards;

  void declare(config::Options& options);
};

Result<Plan> parse_plan(const config::Node& document, config::Scope& scope);

}  // namespace weir::tools::rollout
