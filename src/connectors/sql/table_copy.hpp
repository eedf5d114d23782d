#pragma once

#include <string>

#include "clients/sql/connection.hpp"
#include "connectors/sql/table.hpp"

namespace weir::connectors {

struct TableCopy {
  std::string name;        ///< As SQL.
  std::string statements;  ///< Each ends with a semicolon and a line end.
};

/// How to make an empty table called `name` with the columns, constraints and indexes of `original`. It has
/// no foreign key, trigger or shared sequence, through which writing to it could touch anything else.
Result<TableCopy> plan_table_copy(sql::Connection& connection, const SqlTable& original, std::string name);

}  // namespace weir::connectors
