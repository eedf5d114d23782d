#pragma once

#include <set>

#include "pipeline/pipeline.hpp"
#include "tools/diagnose/incident_feed.hpp"
#include "tools/diagnose/incident_keeper.hpp"

namespace weir::tools::diagnose {

/// One run of a diagnosis: a pipeline for each input and one for the sinks. One thread drives it.
class Session {
 public:
  /// `wake` is called, on any thread, when `advance` has something to do.
  Session(const Settings& settings, const pipeline::Services& services, state::Store& store,
          IncidentKeeper::Announce show, std::function<void()> wake);

  /// Opens every endpoint, so that a wrong one is found before any is read.
  Status open();

  /// Call it several times a second, until it returns true: then all is read, shown and sent.
  Result<bool> advance();

  /// Stops reading. Endless inputs then still give their result.
  void drain();
  /// Whether it only waits for what is in flight.
  bool is_ending() const { return draining_ || phase_ == Phase::sending; }

 private:
  enum class Phase : uint8_t { opened, context, calls, sending };
  using Pipelines = std::vector<std::unique_ptr<pipeline::Pipeline>>;

  Status open_inputs(Signal signal, Pipelines& pipelines);
  void start(Pipelines& pipelines);
  void send(const Diagnosis& diagnosis, const IncidentLabel& incident);

  const Settings& settings_;
  const pipeline::Services& services_;
  const std::function<void()> wake_;
  Analyser analyser_;
  IncidentKeeper keeper_;
  std::shared_ptr<IncidentFeed> feed_;

  Phase phase_ = Phase::opened;
  bool draining_ = false;
  std::set<std::string> listeners_;
  Pipelines calls_;
  Pipelines context_;  // metrics and logs
  Pipelines sinks_;    // one or none
};

}  // namespace weir::tools::diagnose
