#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "config/component.hpp"
#include "pipeline/workers.hpp"

namespace weir::state {
class RunWatcher;
class Store;
}  // namespace weir::state

namespace weir::pipeline {

struct Definition;
class Taps;

/// The pipelines that a process has open in production, whose addresses no twin may have.
class ProductionPipelines {
 public:
  void add(const std::shared_ptr<const Definition>& definition);
  std::vector<std::shared_ptr<const Definition>> all();

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<const Definition>> definitions_;
};

/// What a process gives its pipelines. It outlives them.
struct Services {
  Workers& workers;
  metrics::Registry& metrics;
  /// Takes the dead letters that a pipeline has no other place for.
  std::shared_ptr<const config::SinkSpec> dead_letters;
  /// The saved positions of one owner. If it is not set, positions last as long as their pipeline.
  std::function<std::unique_ptr<Positions>(std::string owner)> positions;
  /// Without it no test run is open.
  state::RunWatcher* runs = nullptr;
  Taps* taps = nullptr;
  /// Where runs are opened, for messages.
  std::string store_name;
  /// For steps that read it, if there is one.
  state::Store* store = nullptr;
  const Clock& clock = Clock::system();
  std::shared_ptr<ProductionPipelines> production = std::make_shared<ProductionPipelines>();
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
