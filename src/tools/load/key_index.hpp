#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

namespace weir::tools::load {

/// Finds events by the hash of a value that they have, such as a key.
class KeyIndex {
 public:
  void add(uint64_t sequence, uint64_t key) {
    Holders& holders = holders_[key];
    if (!holders.waiting.insert(sequence).second) return;
    ++holders.count;
    keys_[sequence].push_back(key);
  }

  std::span<const uint64_t> keys_of(uint64_t sequence) const {
    const auto found = keys_.find(sequence);
    return found == keys_.end() ? std::span<const uint64_t>() : found->second;
  }

  /// The events with this key that the caller has not yet taken out. Null if none with it is remembered.
  std::set<uint64_t>* waiting(uint64_t key) {
    const auto found = holders_.find(key);
    return found == holders_.end() ? nullptr : &found->second.waiting;
  }

  void forget(uint64_t sequence) {
    if (keys_.empty()) return;
    for (const uint64_t key : keys_of(sequence)) {
      Holders& holders = holders_[key];
      holders.waiting.erase(sequence);
      if (--holders.count == 0) holders_.erase(key);
    }
    keys_.erase(sequence);
  }

 private:
  struct Holders {
    std::set<uint64_t> waiting;
    size_t count = 0;
  };

  std::unordered_map<uint64_t, Holders> holders_;
  std::unordered_map<uint64_t, std::vector<uint64_t>> keys_;
};

}  // namespace weir::tools::load
