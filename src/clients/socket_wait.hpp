#pragma once

#include <stop_token>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace weir {

/// Waits for `events`, as `poll` names them. It is an `unavailable` error if `timeout` passes or `cancel` is
/// requested first.
Status wait_for_socket(int socket, short events, Duration timeout, const std::stop_token& cancel);

}  // namespace weir
