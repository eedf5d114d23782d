#pragma once

#include <stop_token>

#include "record/source.hpp"

namespace weir::connectors {

/// Waits for as long as it takes. Returns false if the source is told to stop.
inline bool await_room(Inlet& inlet, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (inlet.wait_for_room(std::chrono::seconds(1))) return !stop.stop_requested();
  }
  return false;
}

}  // namespace weir::connectors
