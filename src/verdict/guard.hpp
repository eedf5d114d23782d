#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "config/options.hpp"
#include "state/store.hpp"
#include "verdict/thresholds.hpp"

namespace weir::verdict {

/// Reads one sign of production's health, and holds it against its limits.
class Gauge {
 public:
  virtual ~Gauge() = default;
  /// What is past its limit, or nothing if all is well. It may block for a few seconds.
  virtual Result<std::optional<std::string>> read(const std::stop_token& cancel) = 0;
};

/// One entry of a plan's `guard:`.
struct Guard {
  std::string pipeline;
  config::Entries<std::string> labels;
  std::optional<config::Node> kafka;
  std::optional<config::Node> prometheus;
  std::string query;
  std::optional<size_t> lag;
  std::optional<Duration> p99;
  std::optional<Allowance> errors;
  std::optional<double> above;
  std::optional<double> below;
  Duration window = std::chrono::seconds(5);
  std::optional<Duration> lasting;

  /// Set when the entry is read. It touches nothing until the gauge is read.
  std::function<Result<std::unique_ptr<Gauge>>(state::Store&)> open;

  void declare(config::Options& options);
};

/// Watches over production while something risky goes on. A guard that cannot be read for 15 s counts as
/// breached: a test must not go on blind.
class Guards {
 public:
  /// Reads each once, and fails if one cannot be read or is past its limit already.
  static Result<std::unique_ptr<Guards>> open(std::span<const Guard> guards, state::Store& store);

  /// Reads each twice a second on a thread of its own, which calls `on_breach` with the reason and then ends.
  void start(const std::function<void(std::string)>& on_breach);

 private:
  struct Post {
    std::unique_ptr<Gauge> gauge;
    Duration lasting;
    std::jthread thread;
  };

  std::vector<Post> posts_;
};

}  // namespace weir::verdict

template <>
struct weir::config::OptionType<weir::verdict::Guard> {
  static Shape shape();
  static Status parse(const Node& node, Scope& scope, verdict::Guard& target);
};
