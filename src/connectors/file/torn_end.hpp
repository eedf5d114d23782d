#pragma once

#include "base/file.hpp"
#include "formats/file_format.hpp"

namespace weir::connectors {

/// Shortens a file of `size` bytes to its `whole` records, and logs that.
Status drop_end(const Descriptor& file, std::string_view name, size_t whole, size_t size);

/// Makes a file that is open for appending end where a record does. What a crash cut short was never
/// acknowledged, so it will come again, and is dropped where it can be told for sure: a compressed frame or
/// a line of JSON. Any other last line only gets its line end.
Status mend_torn_end(const Descriptor& file, const std::string& name, formats::FileType type);

}  // namespace weir::connectors
