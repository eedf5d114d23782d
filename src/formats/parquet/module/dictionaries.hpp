#pragma once

#include "formats/parquet/module/column_types.hpp"

// Text with few distinct values stays a dictionary from the file that it is read from to the one that it is
// written to, and so is neither copied nor hashed on the way. No schema that is written shows that.

namespace weir::formats {

/// `type` with each dictionary in it replaced by the type of its values.
TypePointer without_dictionaries(const TypePointer& type);

/// Arrow takes a damaged file's word for where in a dictionary each value is.
Status check_indexes(const arrow::ArrayData& column);

/// `column` with no entry in its dictionaries that it does not use. Such an entry would put a value of a row
/// that was left out into the file.
Result<std::shared_ptr<arrow::ArrayData>> without_unused_entries(
    const std::shared_ptr<arrow::ArrayData>& column);

}  // namespace weir::formats
