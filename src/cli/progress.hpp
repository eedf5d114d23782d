#pragma once

#include "pipeline/workflow.hpp"

namespace weir::cli {

/// Shows how far the finite pipelines have come, once a run has lasted a while: a bar on a terminal, and
/// otherwise a log line now and then.
class Progress {
 public:
  explicit Progress(const metrics::Registry& metrics);
  ~Progress();

  /// Call it several times a second.
  void update(const pipeline::Workflow& workflow);

 private:
  const metrics::Registry& metrics_;
  const bool on_terminal_;
  const Instant started_;
  Instant next_;
  bool drawn_ = false;
};

}  // namespace weir::cli
