#pragma once

#include "formats/message_format.hpp"

namespace weir::formats {

inline constexpr char usual_pair_delimiter = '|';

/// Text such as `userId:12345|at=2020-05-01|beta`, as an object of strings. A key ends at its first `:` or
/// `=`, and one with neither is null. A row that was read this way is written as it was, but for its edits.
std::shared_ptr<const MessageFormat> key_value_messages(char delimiter);

}  // namespace weir::formats
