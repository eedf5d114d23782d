#pragma once

#include <memory>

#include "base/error.hpp"
#include "formats/delimited/options.hpp"
#include "record/batch.hpp"

// A row means nothing without its header, and the file may be gone when its dead letter is replayed. So the
// origin of a refused row names the columns and the delimiter, and the letter keeps them as `meta`.

namespace weir::formats {

const Origin* origin_with_layout(const Origin& origin, const DelimitedLayout& layout, Arena& arena);

/// What that origin says, where `options` do not overrule it.
Result<std::shared_ptr<const DelimitedLayout>> layout_of_refused(const Origin& origin,
                                                                 const DelimitedOptions& options,
                                                                 Arena& arena);

}  // namespace weir::formats
