#pragma once

#include "record/json_reader.hpp"

namespace weir {

/// As `parse_json`, for a document of weir's own that holds a record. With its escapes, that can be several
/// times as large as a record may be.
Result<Value> parse_long_json(std::string_view text, Arena& arena);

}  // namespace weir
