#pragma once

#include "state/mirror_jobs.hpp"
#include "tools/mirror/plan.hpp"

namespace weir::tools::mirror {

/// Opens the sides and plays them the turns of a job that are not done yet, saving each one's result.
Status play_turns(const Plan& plan, const state::MirrorJob& job, const Lane& lane, state::Store& store,
                  const pipeline::Services& services, const std::stop_token& cancel);

}  // namespace weir::tools::mirror
