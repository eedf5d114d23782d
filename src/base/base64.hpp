#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir {

std::string base64_encode(std::string_view bytes);

/// Padding may be left out. Nothing if `text` is not base64.
std::optional<std::string> base64_decode(std::string_view text);

}  // namespace weir
