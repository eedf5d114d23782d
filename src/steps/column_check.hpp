#pragma once

#include "formats/column_type.hpp"

namespace weir::steps {

/// `value`, which is not null, if it is of this type; or else an absent value.
Value as_column(Value value, formats::ColumnType type, Arena& scratch);

/// The same for a cell of delimited text, which becomes the number or boolean that it spells. An empty cell
/// is null. The result needs `arena`.
Value cell_as_column(Value cell, formats::ColumnType type, Arena& arena);

}  // namespace weir::steps
