#pragma once

#include <span>

#include "base/function_ref.hpp"
#include "record/sink.hpp"

namespace weir::connectors {

using Messages = std::span<Message* const>;

/// Writes messages in order, with one call of `send` for each run that has the same `target` and fits a
/// request. If `send` returns a `bad_record` error the run is halved and sent again, until the message at
/// fault is alone and is refused.
Status write_in_requests(Messages messages, FunctionRef<Status(Messages)> send);

}  // namespace weir::connectors
