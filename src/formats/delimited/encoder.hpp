#pragma once

#include "formats/compression.hpp"
#include "formats/delimited/options.hpp"
#include "formats/file_encoder.hpp"

namespace weir::formats {

/// Writes CSV or TSV. The header is `options.columns`, or that of the file that is added to, or else every
/// field in the order first seen. A field that comes too late to be added to it makes its row refused.
std::unique_ptr<FileEncoder> delimited_encoder(DelimitedOptions options, Compression compression,
                                               FileShapes shapes);

}  // namespace weir::formats
