#pragma once

#include "formats/parquet/module/column_types.hpp"

// Columns whose types or values come from what is known of the rows' origin.

namespace weir::formats {

/// Of the type that was declared for `name`, or that its source had, if the values still fit that; otherwise
/// of the type that follows from them.
Result<std::shared_ptr<arrow::Array>> build_noted_column(std::string_view name, std::span<const Value> values,
                                                         const TypeNotes& notes, Arena& arena);

/// For rows that no step has changed: with the declared types in place of their file's.
Result<std::shared_ptr<arrow::RecordBatch>> with_declared_types(std::shared_ptr<arrow::RecordBatch> columns,
                                                                const TypedColumns& declared);

/// With nulls for the optional columns that no row has, unless a step has given the rows another shape.
Result<std::shared_ptr<arrow::RecordBatch>> with_optional_columns(std::shared_ptr<arrow::RecordBatch> columns,
                                                                  const TypedColumns& declared);

/// With `_file` and `_row`, which replace any columns of these names. The rows have one origin.
Result<std::shared_ptr<arrow::RecordBatch>> with_provenance(std::shared_ptr<arrow::RecordBatch> columns,
                                                            std::span<const Row> rows);

}  // namespace weir::formats
