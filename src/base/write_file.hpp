#pragma once

#include <filesystem>
#include <string_view>

#include "base/error.hpp"

namespace weir {

enum class IfPresent : uint8_t { replace, refuse };

/// Writes a small file that the user named, such as a report, and makes its folder if need be.
Status write_file(const std::filesystem::path& path, std::string_view text, IfPresent if_present);

}  // namespace weir
