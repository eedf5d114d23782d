#pragma once

#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "clients/http/fields.hpp"
#include "record/row.hpp"

namespace weir::connectors {

/// The request that an event of a load test was recorded from.
struct RecordedRequest {
  std::string_view method;
  std::string_view target;  ///< The path and query, ready to send.
};

bool is_recorded_request(const Row& row, Arena& scratch);

/// Whether a recorded header still holds for a new request, whose body and answer are not encoded as it says.
bool can_be_replayed(const http::Field& header);

/// From the variable `$request`, if the event has it. The result lives in `scratch` or the row's batch.
Result<std::optional<RecordedRequest>> recorded_request(const Row& row, Arena& scratch);

}  // namespace weir::connectors
