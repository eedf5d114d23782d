#pragma once

#include "connectors/objects/object_store.hpp"
#include "formats/file_format.hpp"

// The ways to write on this machine. Missing folders are made.

namespace weir::connectors {

/// Takes the place of the file at `path`, with its mode, when it is published. Until then it has no name, so
/// not even a killed process leaves it behind.
Result<std::unique_ptr<ObjectOutput>> replacing_output(const std::string& path, DiskRoom room);

/// Adds to the file at `path`, after mending an end that a crash has torn.
Result<std::unique_ptr<ObjectOutput>> appending_output(const std::string& path, formats::FileType type,
                                                       DiskRoom room);

/// A device or named pipe.
Result<std::unique_ptr<ObjectOutput>> device_output(const std::string& path, const std::stop_token& cancel);

Result<std::unique_ptr<ObjectOutput>> standard_output(const std::stop_token& cancel);

}  // namespace weir::connectors
