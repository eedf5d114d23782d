#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/reference/catalog.hpp"

namespace weir::tools::reference {

struct Page {
  std::string name;  ///< "sinks".
  std::string markdown;
};

/// A page for the commands, for each kind of file, and for each family of components.
std::vector<Page> pages(std::span<const CommandHelp> commands);

}  // namespace weir::tools::reference
