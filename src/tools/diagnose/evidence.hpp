#pragma once

#include <string>

#include "tools/diagnose/suspects.hpp"

namespace weir::tools::diagnose {

/// What a cause with this symptom is called.
std::string_view kind_of(Symptom symptom);

/// One sentence on what was seen.
std::string describe(const Suspect& suspect, const Catalog& catalog);

}  // namespace weir::tools::diagnose
