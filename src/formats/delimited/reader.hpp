#pragma once

#include "formats/delimited/options.hpp"
#include "formats/record_reader.hpp"

namespace weir::formats {

/// Reads each row of CSV or TSV as an object of strings.
std::unique_ptr<RecordReader> read_delimited(Input input, DelimitedOptions options);

}  // namespace weir::formats
