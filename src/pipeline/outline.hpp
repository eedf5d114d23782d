#pragma once

#include "pipeline/workflow.hpp"
#include "state/processes.hpp"

namespace weir::pipeline {

/// What the state store is told of a `weir run` with these pipelines: their names, and the outlines from
/// which the console draws them. docs/state.md gives the format. It holds no option, and so no secret.
state::ProcessInfo describe_workflow(const Definitions& pipelines);

}  // namespace weir::pipeline
