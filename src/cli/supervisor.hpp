#pragma once

#include <functional>
#include <mutex>

#include "cli/signals.hpp"
#include "connectors/http/handover.hpp"
#include "pipeline/workflow.hpp"

namespace weir::cli {

/// Runs a workflow to its end on the main thread, and answers signals: the first TERM or INT drains, a second
/// one or the deadline abandons, and HUP reloads.
class Supervisor {
 public:
  using Load = std::function<Result<pipeline::Definitions>()>;

  /// Without `load`, HUP is ignored.
  Supervisor(Signals& signals, const pipeline::Services& services, Duration drain_timeout, Load load = {})
      : signals_(signals), services_(services), drain_timeout_(drain_timeout), load_(std::move(load)) {}

  /// Returns the workflow that ran last, with every member's result.
  const pipeline::Workflow& run(pipeline::Definitions definitions);

  /// Any thread may ask.
  bool is_ready() const;

  /// Called with the pipelines that a reload has started.
  std::function<void(const pipeline::Definitions&)> on_reload;

 private:
  bool open(const pipeline::Definitions& definitions);
  std::optional<pipeline::Definitions> watch();
  std::optional<pipeline::Definitions> load_again() const;
  void enforce_deadline();

  Signals& signals_;
  const pipeline::Services& services_;
  const Duration drain_timeout_;
  const Load load_;
  mutable std::mutex mutex_;  // guards the pointer
  std::unique_ptr<pipeline::Workflow> workflow_;
  std::optional<Instant> deadline_;
  std::optional<connectors::Handover> handover_;  // from the HUP until the next pipelines are open
};

}  // namespace weir::cli
