#pragma once

#include <string_view>
#include <vector>

#include "clients/http/server.hpp"
#include "connectors/http/results.hpp"
#include "record/ack.hpp"

namespace weir::connectors {

/// A request whose events are in the pipeline. The event on its line `n` has the position `before + n`.
struct Receipt {
  http::Ticket ticket;
  int64_t before = 0;
  int64_t last = 0;  ///< The position of its last event.
  size_t events = 0;
};

/// Tells each sender what became of its events, which came from `origin`, or gives it their `results`
/// if that is not null.
void answer_senders(http::Server& server, std::span<const Receipt> receipts, std::string_view origin,
                    Outcome outcome, Results* results);

}  // namespace weir::connectors
