#pragma once

#include <filesystem>

#include "clients/sql/connection.hpp"

namespace weir::sql {

enum class Access : uint8_t { read, write };

/// The file must exist, though it may be empty.
Result<std::unique_ptr<Connection>> open_sqlite(const std::filesystem::path& path, Access access,
                                                Duration timeout);

}  // namespace weir::sql
