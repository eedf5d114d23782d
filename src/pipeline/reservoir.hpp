#pragma once

#include <cstdint>
#include <optional>
#include <random>

namespace weir::pipeline {

/// Chooses a uniform sample of a fixed size from a stream of unknown length. The caller keeps the items.
class Reservoir {
 public:
  Reservoir(size_t size, uint64_t seed) : size_(size), random_(seed) {}

  /// The slot for the stream's next item, or nothing if it is passed over. Slots fill in order, and after
  /// that an item replaces the one in its slot.
  std::optional<size_t> place() {
    const uint64_t earlier = seen_++;
    const uint64_t slot =
        earlier < size_ ? earlier : std::uniform_int_distribution<uint64_t>(0, earlier)(random_);
    return slot < size_ ? std::optional(slot) : std::nullopt;
  }

  uint64_t seen() const { return seen_; }

 private:
  size_t size_;
  uint64_t seen_ = 0;
  std::mt19937_64 random_;
};

}  // namespace weir::pipeline
