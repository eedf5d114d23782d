#pragma once

#include "connectors/sql/database.hpp"

namespace weir::connectors {

std::unique_ptr<Database> sqlite_database(std::unique_ptr<sql::Connection> connection);

}  // namespace weir::connectors
