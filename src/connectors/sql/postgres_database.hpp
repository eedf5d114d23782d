#pragma once

#include "clients/sql/postgres.hpp"
#include "connectors/sql/database.hpp"

namespace weir::connectors {

std::unique_ptr<Database> postgres_database(std::unique_ptr<sql::PostgresConnection> connection);

}  // namespace weir::connectors
