#pragma once

#include "tools/mirror/plan.hpp"

namespace weir::tools::mirror {

/// At most one is given. Each names an earlier job of the plan, or is "last".
struct JobChoice {
  std::string resume;
  std::string again;  ///< A new job, of the events that differed in that one.
};

/// Runs a job until it ends, is killed, or `interrupt` is requested, and saves its report. The services'
/// workers must have one thread.
Result<verdict::Report> run_job(const Plan& plan, const JobChoice& choice, const pipeline::Services& services,
                                const std::stop_token& interrupt);

}  // namespace weir::tools::mirror
