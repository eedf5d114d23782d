#pragma once

#include "formats/parquet/module/column_types.hpp"

namespace weir::formats {

struct BuiltColumn {
  std::shared_ptr<arrow::Array> array;  ///< Null if there are misfits.
  std::vector<size_t> misfits;          ///< The values that the type cannot hold.
};

/// An absent value is null. Text is read as the type where it spells one, as a CSV cell does.
Result<BuiltColumn> build_column(std::span<const Value> values, const TypePointer& type, Arena& arena);

/// The same values in another type, or null if it cannot hold them all.
Result<std::shared_ptr<arrow::Array>> convert_column(const std::shared_ptr<arrow::Array>& column,
                                                     const TypePointer& type);

}  // namespace weir::formats
