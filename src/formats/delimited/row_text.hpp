#pragma once

#include "base/error.hpp"
#include "formats/delimited/dialect.hpp"

namespace weir::formats {

/// Appends `body` as one row, without a line end. Null and missing fields are empty, and arrays and objects
/// are JSON. It fails, having written nothing, unless `body` is an object whose fields all have columns.
Status write_delimited_row(Value body, const DelimitedLayout& layout, Buffer& out, Arena& scratch);

void write_delimited_header(const DelimitedLayout& layout, Buffer& out);

}  // namespace weir::formats
