#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/endpoint.hpp"
#include "formats/telemetry/records.hpp"

namespace weir::tools::diagnose {

using formats::telemetry::Signal;

/// A source, and with its `map` option the step that brings its records into the expected layout.
struct Input {
  config::SourceEndpoint source;
  std::optional<config::StepEntry> map;
};

/// A moment in epoch microseconds.
struct Moment {
  int64_t us = 0;
};

/// How the `memory` option is divided. What is left over is for growing tables and the allocator.
struct Shares {
  explicit Shares(size_t total)
      : calls(total * 3 / 8),
        traces(total * 3 / 16),
        logs(total / 8),
        failed_ids(total / 16),
        operations(total / 8),
        metrics(total / 16),
        tallies(total / 16) {}

  size_t calls;
  size_t traces;
  size_t logs;
  size_t failed_ids;
  size_t operations;
  size_t metrics;
  size_t tallies;
};

struct Settings {
  std::string name = "diagnose";
  std::vector<Input> calls;
  std::vector<Input> metrics;
  std::vector<Input> logs;
  config::Entries<std::string> hosts;
  config::Expression failure;
  std::optional<Moment> since;
  std::optional<Moment> until;
  Duration horizon = std::chrono::seconds(60);
  ByteSize memory{size_t{256} << 20};
  Duration min_delay = std::chrono::milliseconds(20);
  Duration keep = std::chrono::days(7);
  std::vector<config::SinkEndpoint> to;

  void declare(config::Options& options);

  const std::vector<Input>& inputs(Signal signal) const;
  /// Whether any input is endless.
  bool is_live() const;
  Shares shares() const { return Shares(memory.bytes); }

  /// Whether the user has said when the trouble was. Records from other times are then the baseline.
  bool has_window() const { return since || until; }
  int64_t window_start_us() const { return since ? since->us : 0; }
  int64_t window_end_us() const { return until ? until->us : INT64_MAX; }
  bool in_window(int64_t time_us) const { return time_us >= window_start_us() && time_us <= window_end_us(); }
  /// People notice trouble late and guess its end, so the baseline this close to the window may hold some.
  bool is_near_window(int64_t time_us) const {
    constexpr int64_t margin_us = 120'000'000;
    return has_window() && time_us >= window_start_us() - margin_us && time_us - margin_us <= window_end_us();
  }
};

Result<Settings> parse_settings(const config::Node& document, config::Scope& scope);

/// An ISO 8601 time, an epoch number, or how long ago.
Result<Moment> parse_moment(const config::Node& node);

}  // namespace weir::tools::diagnose

template <>
struct weir::config::OptionType<weir::tools::diagnose::Input> {
  static Shape shape() { return {"any"}; }
  static Status parse(const Node& node, Scope& scope, tools::diagnose::Input& target);
};

template <>
struct weir::config::OptionType<weir::tools::diagnose::Moment> {
  static Shape shape() { return {"text"}; }
  static Status parse(const Node& node, Scope& /*scope*/, tools::diagnose::Moment& target) {
    target = WEIR_TRY(tools::diagnose::parse_moment(node));
    return {};
  }
};
