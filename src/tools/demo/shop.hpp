#pragma once

#include <cstdint>
#include <filesystem>

#include "base/error.hpp"

namespace weir::tools::demo {

/// Writes the pipelines, plans and generators of a small shop, which takes its orders on `port`.
Status write_shop(const std::filesystem::path& folder, uint16_t port);

}  // namespace weir::tools::demo
