#pragma once

#include <string>

#include "tools/diagnose/catalog.hpp"
#include "tools/diagnose/tally.hpp"

// A window as instances share it, with names in the place of the numbers that each has given them.

namespace weir::tools::diagnose {

std::string window_to_json(const Window& window, const Catalog& catalog, const Paths& paths);
Result<Window> window_from_json(std::string_view json, Catalog& catalog, Paths& paths);

}  // namespace weir::tools::diagnose
