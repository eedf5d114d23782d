#pragma once

#include "clients/sql/postgres.hpp"
#include "connectors/sql/change.hpp"

namespace weir::connectors {

std::unique_ptr<TableWriter> postgres_writer(sql::PostgresConnection& connection, const SqlTable& table,
                                             const ColumnSet& key);

/// The type of a parameter that holds many values for `column`.
std::string list_type(const SqlColumn& column);

/// `element`, which is one of that list, as the column's type.
std::string typed_element(const SqlColumn& column, std::string_view element);

}  // namespace weir::connectors
