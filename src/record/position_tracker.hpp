#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "record/ack.hpp"

namespace weir {

/// Moves one file's or partition's position over the contiguous prefix of settled batches, so that a later
/// success never passes an earlier failure. Any thread may use it.
///
/// Acknowledgements belong to the tracker that made them. To disown those in flight, as when a partition is
/// revoked, start a new tracker.
template <class Position = int64_t>
class PositionTracker {
 public:
  /// For the next batch in source order; reading resumes at `after` once that is settled.
  Ack track(Position after) {
    const std::scoped_lock lock(state_->mutex);
    const uint64_t number = state_->first_number + state_->open.size();
    state_->open.push_back({std::move(after)});
    ++state_->in_flight;
    return Ack([state = state_, number](const Outcome& outcome) { state->finish(number, outcome.settled); });
  }

  /// Nothing until the first batch is settled.
  std::optional<Position> position() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->position;
  }

  /// Whether every batch has been either settled or failed.
  bool idle() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->in_flight == 0;
  }

 private:
  struct State {
    struct Entry {
      Position after;
      bool settled = false;
    };

    void finish(uint64_t number, bool settled) {
      const std::scoped_lock lock(mutex);
      --in_flight;
      open[number - first_number].settled = settled;
      for (; !open.empty() && open.front().settled; open.pop_front(), ++first_number) {
        position = std::move(open.front().after);
      }
    }

    std::mutex mutex;
    std::deque<Entry> open;
    uint64_t first_number = 0;
    size_t in_flight = 0;
    std::optional<Position> position;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace weir
