#pragma once

#include "formats/delimited/dialect.hpp"
#include "formats/message_format.hpp"

namespace weir::formats {

/// Each message is one row, without a header.
std::shared_ptr<const MessageFormat> delimited_messages(std::shared_ptr<const DelimitedLayout> layout);

}  // namespace weir::formats
