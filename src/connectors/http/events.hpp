#pragma once

#include "base/function_ref.hpp"
#include "clients/http/parser.hpp"
#include "formats/message_format.hpp"

namespace weir::connectors {

/// Calls `take` with each event in a message's body, and the line that it starts on. JSON is one document,
/// which may be pretty-printed, or one on each line. Text has an event on each line. Any other format takes
/// the body whole.
void for_each_event(const http::Incoming& message, const formats::MessageFormat& format,
                    FunctionRef<void(std::string_view bytes, int64_t line)> take);

}  // namespace weir::connectors
