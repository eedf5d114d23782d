#pragma once

#include <span>
#include <string>
#include <vector>

#include "state/store.hpp"

// A tap asks running pipelines for a sample of their records, which pass through the store. It lasts a few
// seconds unless it is renewed.

namespace weir::state {

struct Tap {
  std::string id;
  std::string pipeline;
  std::string component;  ///< Empty for the last one before the sinks.
  std::string run;        ///< Empty for production.
  int64_t rate = 0;       ///< Records a second, from each process.
};

/// Adds the tap, or renews it.
Status save_tap(Store& store, const Tap& tap);
/// Also removes the taps that have run out, and all their messages.
Status remove_tap(Store& store, const std::string& id);
Result<std::vector<Tap>> live_taps(Store& store);

struct TapMessage {
  enum class Kind : uint8_t { record, attached, error };
  Kind kind;
  std::string text;
};

Status send_to_tap(Store& store, const std::string& id, std::span<const TapMessage> messages);
/// Removes what it returns.
Result<std::vector<TapMessage>> take_from_tap(Store& store, const std::string& id);

}  // namespace weir::state
