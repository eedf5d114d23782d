#include "steps/seen_keys.hpp"

#include <xxhash.h>

#include <random>

namespace weir::steps {

Digest Digest::of(std::string_view key) {
  // Senders cannot prepare colliding keys for a seed that they do not know.
  static const uint64_t seed = (uint64_t{std::random_device()()} << 32) | std::random_device()();
  const XXH128_hash_t hash = XXH3_128bits_withSeed(key.data(), key.size(), seed);
  return {hash.low64, hash.high64};
}

std::optional<SeenKeys::Sighting> SeenKeys::find(const Digest& key) const {
  const auto slot = slots_.find(key);
  if (slot == slots_.end()) return std::nullopt;
  const size_t index = index_of(*slot);
  return Sighting{begin_ + index, entries_[index].time_ms};
}

void SeenKeys::add(const Digest& key, int64_t time_ms) {
  entries_.push_back({key, time_ms});
  slots_.insert(slot_of(end() - 1));
}

void SeenKeys::forget(uint64_t number) {
  if (number >= begin_) slots_.erase(slot_of(number));
}

void SeenKeys::drop_oldest() {
  forget(begin_);
  entries_.pop_front();
  ++begin_;
}

SeenKeys::Slot SeenKeys::slot_of(uint64_t number) const {
  return {static_cast<uint32_t>(Hash()(entries_[number - begin_].key)), static_cast<uint32_t>(number)};
}

}  // namespace weir::steps
