#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/delimited/dialect.hpp"

namespace weir::formats {

/// What the user said about a CSV or TSV file.
struct DelimitedOptions {
  Dialect dialect;
  bool delimiter_is_given = false;  ///< Otherwise the dialect's is only the first guess.
  bool header = true;
  std::optional<size_t> skip_lines;  ///< Without it, a title above the header is looked for.
  std::vector<std::string> columns;
};

}  // namespace weir::formats
