#pragma once

#include "formats/chunk_reader.hpp"

namespace weir::formats {

/// Reads JSON values one after another, as jq does: one on each line, pretty-printed, or side by side. A
/// malformed one costs its first line and those indented under it.
std::unique_ptr<RecordReader> read_json_documents(ChunkReader chunks);

/// Whether a new top-level value starts after the line end at `line_end`. Within valid JSON a value that is
/// not followed by punctuation must be at the top level, so the bytes on either side are enough to tell.
bool starts_document(std::string_view text, size_t line_end);

}  // namespace weir::formats
