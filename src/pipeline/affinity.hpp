#pragma once

#include "pipeline/definition.hpp"
#include "state/run_watcher.hpp"

namespace weir::pipeline {

/// What a pipeline runs in the lane of a mirror run. Events that are meant for another instance
/// are passed over; and a process that has an affinity writes nothing, but reports what it would have
/// written.
std::shared_ptr<const Definition> for_mirror_run(std::shared_ptr<const Definition> pipeline,
                                                 state::RunWatcher& runs);

}  // namespace weir::pipeline
