#pragma once

#include "formats/record_reader.hpp"

namespace weir::formats {

/// Reads all of the input as one record: a string, or binary if it is not UTF-8.
std::unique_ptr<RecordReader> read_whole_file(Input input);

}  // namespace weir::formats
