#pragma once

#include "connectors/objects/selection.hpp"
#include "formats/file_format.hpp"
#include "record/source.hpp"

namespace weir::connectors {

/// Tails the selected files through rotation, from where an earlier run stopped. `format` must outlive it.
std::unique_ptr<Source> follow_files(Selection selection, const formats::FileFormatOptions& format,
                                     const Context& context);

}  // namespace weir::connectors
