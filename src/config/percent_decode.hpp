#pragma once

#include <string>
#include <string_view>

namespace weir::config {

/// Text with a malformed escape is left as it is.
std::string percent_decode(std::string_view text);

}  // namespace weir::config
