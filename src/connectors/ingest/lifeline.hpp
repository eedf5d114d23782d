#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>

#include "record/ack.hpp"

namespace weir::connectors {

/// Makes acknowledgements whose listeners use its owner. When a pipeline is abandoned, another one that it
/// feeds can hold them for longer than that lives; their listeners are then not called.
class Lifeline {
 public:
  /// Waits for the listeners that are running.
  ~Lifeline() {
    const std::scoped_lock lock(state_->mutex);
    state_->is_cut = true;
  }

  Ack ack(Ack::Listener listener) const {
    return Ack([state = state_, listener = std::move(listener)](Outcome outcome) mutable {
      const std::shared_lock lock(state->mutex);
      if (!state->is_cut) listener(std::move(outcome));
    });
  }

 private:
  struct State {
    std::shared_mutex mutex;
    bool is_cut = false;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace weir::connectors
