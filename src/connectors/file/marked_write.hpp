#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "base/error.hpp"
#include "base/file.hpp"

// A process that is killed can leave half a write, and in most formats half a record looks like a whole one.
// So while a write is under way, an extended attribute of the file says where it starts and ends. On a file
// system without those, `mend_torn_end` does what it can.

namespace weir::connectors {

/// As `append_all_or_nothing`.
bool append_marked(const Descriptor& file, std::span<const std::string_view> pieces);

/// Takes back the write that a killed process left unfinished, if there is one.
Status drop_unfinished_write(const Descriptor& file, std::string_view name);

/// The same for each file in `folder`, since a rolled file is never opened again.
void drop_unfinished_writes(const std::filesystem::path& folder);

}  // namespace weir::connectors
