#pragma once

#include <string>

#include "config/options.hpp"

namespace weir::tools::reference {

/// A JSON Schema (draft 7, which editors know best) for a file of this shape. It accepts whatever weir does,
/// including `${NAME}` in place of any scalar; `weir check` is stricter.
std::string json_schema(const config::Shape& file, std::string_view summary);

}  // namespace weir::tools::reference
