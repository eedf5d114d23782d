#pragma once

#include "connectors/objects/selection.hpp"
#include "formats/file_format.hpp"
#include "record/source.hpp"

namespace weir::connectors {

/// The selected objects. Finding none is an error.
Result<std::vector<Object>> find_some(const Selection& selection, ObjectStore& store,
                                      const std::stop_token& stop);

/// Reads the selected objects once through, in order. `format` must outlive it.
std::unique_ptr<Source> read_objects(std::shared_ptr<ObjectStore> store, Selection selection,
                                     const formats::FileFormatOptions& format);

}  // namespace weir::connectors
