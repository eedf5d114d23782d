#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

// Loading Arrow or the AWS SDK takes longer than many whole runs. So the code that needs one is built as a
// module, libweir_NAME.so beside the program, which exports one table of functions named `weir_NAME`.

namespace weir {

/// The address of `symbol` in a module, or in a library that it links.
Result<const void*> load_module_symbol(std::string_view name, const std::string& symbol);

/// Loads the module on first use. It is never unloaded.
template <class Table>
Result<const Table*> load_module(std::string_view name) {
  static const Result<const void*> table = load_module_symbol(name, fmt::format("weir_{}", name));
  return static_cast<const Table*>(WEIR_TRY(table));
}

}  // namespace weir
