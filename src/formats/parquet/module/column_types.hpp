#pragma once

#include <arrow/type_fwd.h>

#include "formats/parquet/parquet.hpp"

// Values that no one type holds exactly, such as numbers among strings or a number of 30 digits, make a
// column of JSON text. So there is always a type, and it never changes a value.

namespace weir::formats {

using TypePointer = std::shared_ptr<arrow::DataType>;

inline bool is_exact_as_double(int64_t number) {
  constexpr int64_t limit = int64_t{1} << 53;
  return number >= -limit && number <= limit;
}

TypePointer arrow_type(ColumnType type);

/// The narrowest type for `values`, among which an absent one is null.
TypePointer infer_type(std::span<const Value> values, Arena& arena);

/// For values that have been through JSON: the type of the column that they came from, as far as they still
/// look like it. Building the column tells if they fit.
TypePointer restored_type(const TypePointer& inferred, const TypePointer& source);

/// A type for the values of both. Integers become doubles here; building the column tells if they fit.
TypePointer common_type(const TypePointer& left, const TypePointer& right);
arrow::FieldVector common_fields(arrow::FieldVector left, const arrow::FieldVector& right);

/// Parquet has no struct without fields, so those become JSON.
TypePointer storable_type(const TypePointer& type);

}  // namespace weir::formats
