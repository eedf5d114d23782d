#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/file_kind.hpp"

// `weir init` and `weir check`, for every kind of file.

namespace weir::tools::files {

/// Writes a working file, and those that it needs beside it, and returns their paths. If any of them exists
/// already, it writes none.
Result<std::vector<std::filesystem::path>> write_samples(const config::FileKind& kind,
                                                         const std::filesystem::path& path);

/// Reads a file as the kind whose options it uses most, and returns that kind's name.
Result<std::string> check(const std::filesystem::path& path, config::Scope scope);

/// Reads a file in the same way, and gives the endpoints whose twins a test run of it uses.
Result<std::vector<std::shared_ptr<const config::EndpointSpec>>> endpoints(const std::filesystem::path& path,
                                                                           config::Scope scope);

}  // namespace weir::tools::files
