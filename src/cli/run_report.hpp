#pragma once

#include "cli/command.hpp"
#include "pipeline/workflow.hpp"

namespace weir::cli {

/// Logs a summary of each pipeline of a workflow that has ended, also prints them as one JSON document if
/// `json` is set, and returns the run's exit status.
Exit report_run(const pipeline::Workflow& workflow, const metrics::Snapshot& metrics, Duration elapsed,
                bool json);

}  // namespace weir::cli
