#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "jq/syntax.hpp"
#include "record/value.hpp"

// Modules are read while a program is compiled, and only from within the library paths. These throw
// `SourceFault`.

namespace weir::jq {

struct ModuleFile {
  std::filesystem::path path;
  std::string text;
};

/// The file that an `import` names. `importer` is the module that holds the import, or empty.
ModuleFile read_module(const Syntax& import, const std::filesystem::path& importer,
                       std::span<const std::string> library_paths);

/// The JSON documents in a data file, as an array.
Value parse_data_module(const Syntax& import, const ModuleFile& file, Arena& arena);

struct LineAndColumn {
  size_t line;
  size_t column;
};
LineAndColumn locate(std::string_view source, size_t offset);

}  // namespace weir::jq
