#pragma once

#include <span>

#include "tools/diagnose/diagnosis.hpp"

namespace weir::tools::diagnose {

/// Whether one trouble can be behind some of each: they share a service or a host, or requests reach one
/// through the other.
bool are_related(std::span<const Cause> some, std::span<const Cause> others);

/// Sorts causes, best first, into groups that have nothing to do with each other. One that is too weak to
/// stand by itself goes with the best.
std::vector<std::vector<Cause>> separate_troubles(std::span<const Cause> causes);

}  // namespace weir::tools::diagnose
