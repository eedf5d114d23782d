#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "config/component.hpp"
#include "pipeline/workers.hpp"

namespace weir::pipeline {

/// What a process gives its pipelines. It outlives them.
struct Services {
  Workers& workers;
  metrics::Registry& metrics;
  /// Takes the dead letters that a pipeline has no other place for.
  std::shared_ptr<const config::SinkSpec> dead_letters;
  /// The saved positions of one owner. If it is not set, positions last as long as their pipeline.
  std::function<std::unique_ptr<Positions>(std::string owner)> positions;
  /// Whether a test run is open. It must not block. If it is not set, none is.
  std::function<bool(const std::string& run)> is_run_open;
  /// Where runs are opened, for messages.
  std::string store_name;
  const Clock& clock = Clock::system();
};

/// Makes and owns the contexts of one lane's components.
class Contexts {
 public:
  Contexts(const Services& services, std::string pipeline, Lane lane, Publishing publishing);

  const Context& add(std::string_view component);
  metrics::Scope metrics_of(std::string_view component) const;

 private:
  const Services& services_;
  std::string pipeline_;
  Lane lane_;
  Publishing publishing_;
  std::deque<std::unique_ptr<Positions>> positions_;
  std::deque<Context> contexts_;
};

}  // namespace weir::pipeline
