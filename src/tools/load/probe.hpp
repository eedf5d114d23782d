#pragma once

#include <string>
#include <vector>

#include "tools/load/rig.hpp"

namespace weir::tools::load {

/// Sends one event for each send, or more if no one event has outputs at every watch. Fails unless it reaches
/// every watched twin and no watched production address. What could not be checked is added to `notes`.
Status probe(Rig& rig, std::vector<std::string>& notes);

}  // namespace weir::tools::load
