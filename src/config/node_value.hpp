#pragma once

#include "config/node.hpp"
#include "record/value.hpp"

namespace weir::config {

/// YAML as the JSON value that it stands for, in `arena`. Without quotes, `true`, `false` and whatever JSON
/// would take for a number are those, with their digits kept; all else, `00123` and `no` too, is a string.
Value to_value(const Node& node, Arena& arena);

}  // namespace weir::config
