#pragma once

#include <bson/bson.h>

#include "base/handle.hpp"

namespace weir::mongodb {

/// Named by its tag, because `bson_t` has an alignment attribute that a template would drop.
using Document = Handle<struct _bson_t, bson_destroy>;

}  // namespace weir::mongodb
