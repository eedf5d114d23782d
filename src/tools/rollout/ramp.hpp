#pragma once

#include "base/function_ref.hpp"
#include "flags/storage.hpp"
#include "tools/rollout/plan.hpp"
#include "verdict/report.hpp"

namespace weir::tools::rollout {

/// Waits for about that long, and says whether the user has asked to stop.
using Pause = FunctionRef<bool(Duration)>;

/// Takes the flag through the plan's stages. Unless they all pass, it goes back to where it was before the
/// ramp; only if someone else has changed it meanwhile is it left alone. Metrics come from `store`.
///
/// An error means that the flag's percentage was never raised, or says that it could not be rolled back.
Result<verdict::Report> ramp(const Plan& plan, flags::Storage& storage, state::Store& store, Pause pause);

}  // namespace weir::tools::rollout
