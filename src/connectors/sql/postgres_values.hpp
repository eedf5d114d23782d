#pragma once

#include "connectors/sql/change.hpp"

// Between values and PostgreSQL's text forms of its types.

namespace weir::connectors {

/// A `ColumnReader`.
Value read_postgres_value(Value raw, ColumnType type, Arena& arena);

/// What the type's input function takes for `cell`, which is not null.
std::string_view postgres_text(const Cell& cell, ColumnType type, Arena& arena);

/// Appends `text` in quotes, as an element of an array.
void append_array_element(std::string_view text, Buffer& out);

}  // namespace weir::connectors
