#pragma once

#include "formats/chunk_reader.hpp"
#include "formats/delimited/options.hpp"

namespace weir::formats {

/// Works out the delimiter and the columns from the first rows, and leaves `chunks` at the first row of data.
/// Null if there are no rows, or none yet.
Result<std::shared_ptr<const DelimitedLayout>> read_header(ChunkReader& chunks,
                                                           const DelimitedOptions& options);

}  // namespace weir::formats
