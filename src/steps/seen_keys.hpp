#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>

namespace weir::steps {

/// A key of any length as 128 bits. Among a billion keys, two share one with a chance of 1 in 10^20.
struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;

  static Digest of(std::string_view key);
  bool operator==(const Digest&) const = default;
};

/// Keys and their times, numbered in the order in which they were added, at about 40 bytes each.
class SeenKeys {
 public:
  struct Sighting {
    uint64_t number;
    int64_t time_ms;
  };

  /// Slots keep only 32 bits of a number.
  static constexpr size_t max_size = 2'000'000'000;

  SeenKeys() = default;
  SeenKeys(const SeenKeys&) = delete;

  std::optional<Sighting> find(const Digest& key) const;
  /// `key` must not be known. It gets the number `end()`.
  void add(const Digest& key, int64_t time_ms);
  /// Does nothing if it has been forgotten already. Its room is freed when it is the oldest.
  void forget(uint64_t number);
  void drop_oldest();

  size_t size() const { return entries_.size(); }
  uint64_t begin() const { return begin_; }
  uint64_t end() const { return begin_ + entries_.size(); }
  int64_t oldest_time_ms() const { return entries_.front().time_ms; }

 private:
  struct Entry {
    Digest key;
    int64_t time_ms;
  };
  // The table grows without reading the entries, because a slot holds its own hash.
  struct Slot {
    uint32_t hash;
    uint32_t number;
  };
  struct Hash {
    using is_transparent = void;
    size_t operator()(Slot slot) const { return slot.hash; }
    size_t operator()(const Digest& key) const { return static_cast<uint32_t>(key.low); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(Slot left, Slot right) const { return left.number == right.number; }
    bool operator()(const Digest& key, Slot slot) const {
      return Hash()(key) == slot.hash && keys->entries_[keys->index_of(slot)].key == key;
    }
    const SeenKeys* keys;
  };

  size_t index_of(Slot slot) const { return static_cast<uint32_t>(slot.number - begin_); }
  Slot slot_of(uint64_t number) const;

  uint64_t begin_ = 0;
  std::deque<Entry> entries_;
  boost::unordered_flat_set<Slot, Hash, Equal> slots_{0, Hash(), Equal{this}};
};

}  // namespace weir::steps
