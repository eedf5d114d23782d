#pragma once

#include "formats/record_reader.hpp"

namespace weir::formats {

/// Reads a file that is one array as its elements, in bounded memory, and any other as its documents.
Result<std::unique_ptr<RecordReader>> read_json_file(Input input);

}  // namespace weir::formats
