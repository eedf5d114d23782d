#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/endpoint.hpp"
#include "steps/lookup.hpp"
#include "tools/load/schedule.hpp"
#include "verdict/guard.hpp"
#include "verdict/thresholds.hpp"

namespace weir::tools::load {

/// A source that is read without disturbing production.
struct Observed {
  std::shared_ptr<const config::SourceSpec> spec;
  config::Node node;
};

/// Events, and where they go. This is what sends, seeds and reads have in common.
struct Traffic {
  std::string name;
  config::SinkEndpoint to;
  std::optional<Observed> events;
  config::Expression map;
  config::Expression key;
  std::vector<Stage> stages;
  std::optional<size_t> connections;
  verdict::Thresholds thresholds;

  void declare_events(config::Options& options);
  void declare_point(config::Options& options);
};

struct Send : Traffic {
  config::Expression probe;

  void declare(config::Options& options);
};

struct Seed : Traffic {
  size_t count = 0;

  void declare(config::Options& options);
};

/// Once the plan is read, `to` is a sink that looks keys up in `from`.
struct Read : Traffic {
  steps::LookupEndpoint from;
  size_t keys_per_request = 1;
  std::optional<Rate> rate;

  void declare(config::Options& options);
};

struct Watch {
  std::string name;
  Observed from;
  config::Expression expect;
  config::Expression match;
  config::Expression match_sent;
  config::Expression key;
  config::Expression distinct;
  bool deletes = false;
  config::Expression time;
  bool check_production = true;
  verdict::Thresholds thresholds;

  /// What to read in order to find a probe in production. Null if that cannot be done.
  std::shared_ptr<const config::SourceSpec> production;

  void declare(config::Options& options);
};

struct LimitSearch {
  std::optional<double> up_to;
  std::optional<Duration> length;

  void declare(config::Options& options);
};

/// A load plan as its file gives it, read and checked. Its addresses are production's.
struct Plan {
  std::string name;
  std::filesystem::path file;
  std::vector<Seed> seeds;
  std::vector<Send> sends;
  std::vector<Read> reads;
  std::vector<Watch> watches;
  verdict::Thresholds thresholds;
  std::vector<verdict::Guard> guards;
  Duration timeout = std::chrono::seconds(10);
  LimitSearch find_limit;

  void declare(config::Options& options);

  /// The sends, then the reads.
  std::vector<const Traffic*> traffic() const;
  /// Those whose twins it uses.
  std::vector<const config::EndpointSpec*> endpoints() const;
};

Result<Plan> parse_plan(const config::Node& document, config::Scope scope);

}  // namespace weir::tools::load

template <>
struct weir::config::OptionType<weir::tools::load::Observed> {
  static Shape shape() { return {"source"}; }
  static Status parse(const Node& node, Scope& scope, tools::load::Observed& target);
};
