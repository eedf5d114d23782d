#include "compare/sieve.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <ranges>

#include "compare/skimmer.hpp"

namespace weir::compare {
namespace {

constexpr size_t shard_count = 16;
constexpr size_t cache_line = 64;

struct Offer {
  uint64_t hash;
  const KeyedText* record;
};

// Never 0, and with the lowest bit free.
uint64_t hash_of(std::string_view key) { return (XXH3_64bits(key.data(), key.size()) & ~uint64_t{1}) | 2; }
size_t shard_of(uint64_t hash) { return (hash >> 2) % shard_count; }

// It is followed by the key and the text. While its memory is free, it holds the next free one instead.
struct Waiting {
  uint16_t key_size;
  uint16_t text_size;
  Side side;

  KeyedText record() const {
    const char* key = reinterpret_cast<const char*>(this + 1);
    return {{key, key_size}, {key + key_size, text_size}};
  }
};

struct Slot {
  uint64_t mark;  // 0 if it is free, or else a key's hash, plus 1 once the key has had a pair
  Waiting* waiting;
};

}  // namespace

class alignas(cache_line) Sieve::Shard {
 public:
  Shard(std::span<const Rule> rules, HugePages& memory) : skimmer_(rules), memory_(memory) {}

  // Slots and partners are far apart, so all of them are asked for before any is needed.
  Status add(Side side, std::span<const Offer> offers, Join::Writer& rest) {
    const bool takes_keys = make_room(offers.size());
    for (const Offer& offer : offers) {
      __builtin_prefetch(&slots_[home_of(offer.hash)]);
      __builtin_prefetch(&slots_[(home_of(offer.hash) + 3) & (slots_.size() - 1)]);
    }
    for (const Offer& offer : offers) prefetch(slot_of(offer.hash).waiting, *offer.record);
    for (const auto& [hash, record] : offers) {
      Slot& slot = slot_of(hash);
      if (slot.mark == 0 && takes_keys) {
        slot.mark = hash;
        ++keys_;
      }
      const bool taken =
          slot.waiting == nullptr ? slot.mark != 0 && hold(slot, side, *record) : pair(slot, side, *record);
      if (!taken) WEIR_TRY(rest.add(side, record->key, record->text));
    }
    return {};
  }

  Status finish(Join::Writer& rest, Tally& tally) {
    for (const Slot& slot : slots_) {
      if (slot.waiting != nullptr)
        WEIR_TRY(rest.add(slot.waiting->side, slot.waiting->record().key, slot.waiting->record().text));
    }
    Tally own;
    own.compared = pairs_;
    own.suppressed.assign_range(skimmer_.suppressed());
    tally.merge(own);
    return {};
  }

  bool has_paired(uint64_t hash) const { return slot_of(hash).mark == (hash | 1); }

  std::mutex mutex;  // for `add`

 private:
  static constexpr size_t grain = 16;
  static constexpr size_t largest_record = size_t{16} << 10;
  static constexpr size_t chunk_bytes = 4 * largest_record;

  static size_t grains_of(const KeyedText& record) {
    return (sizeof(Waiting) + record.key.size() + record.text.size() + grain - 1) / grain;
  }

  static void prefetch(const void* place, const KeyedText& like) {
    constexpr size_t most_bytes = 8 * cache_line;
    if (place == nullptr) return;
    for (size_t offset = 0; offset < std::min(grains_of(like) * grain, most_bytes) + cache_line;
         offset += cache_line)
      __builtin_prefetch(static_cast<const char*>(place) + offset);
  }

  size_t home_of(uint64_t hash) const { return (hash >> 8) & (slots_.size() - 1); }

  Slot& slot_of(uint64_t hash) const {
    size_t at = home_of(hash);
    while (slots_[at].mark != 0 && (slots_[at].mark | 1) != (hash | 1)) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  // The old table's memory goes to records.
  bool make_room(size_t more_keys) {
    const size_t needed = (keys_ + more_keys + 1) * 4 / 3;
    if (needed < slots_.size()) return true;
    const size_t count = std::bit_ceil(needed + 1);
    auto* const first = reinterpret_cast<Slot*>(memory_.take(count * sizeof(Slot)));
    if (first == nullptr) return false;
    const std::span<Slot> old = std::exchange(slots_, {first, count});
    for (const Slot& slot : old) {
      if (slot.mark != 0) slot_of(slot.mark) = slot;
    }
    if (old.size_bytes() > chunk_.size() && old.size() > 1)
      chunk_ = {reinterpret_cast<char*>(old.data()), old.size_bytes()};
    return true;
  }

  char* allocate(size_t grains) {
    if (char* const used = free_[grains]) {
      free_[grains] = *std::launder(reinterpret_cast<char**>(used));
      return used;
    }
    if (chunk_.size() < grains * grain) {
      char* const fresh = memory_.take(chunk_bytes);
      if (fresh == nullptr) return nullptr;
      chunk_ = {fresh, chunk_bytes};
    }
    return std::exchange(chunk_, chunk_.subspan(grains * grain)).data();
  }

  bool hold(Slot& slot, Side side, const KeyedText& record) {
    const size_t grains = grains_of(record);
    char* const place = grains < free_.size() ? allocate(grains) : nullptr;
    if (place == nullptr) return false;
    prefetch(free_[grains] != nullptr ? free_[grains] : chunk_.data(), record);
    slot.waiting = new (place)
        Waiting{static_cast<uint16_t>(record.key.size()), static_cast<uint16_t>(record.text.size()), side};
    copy_bytes(copy_bytes(place + sizeof(Waiting), record.key), record.text);
    return true;
  }

  bool pair(Slot& slot, Side side, const KeyedText& record) {
    const KeyedText partner = slot.waiting->record();
    if (slot.waiting->side == side || !same_bytes(partner.key, record.key)) return false;
    if (!(side == Side::actual ? skimmer_.agree(partner.text, record.text)
                               : skimmer_.agree(record.text, partner.text)))
      return false;
    char* const place = reinterpret_cast<char*>(std::exchange(slot.waiting, nullptr));
    std::construct_at(reinterpret_cast<char**>(place), std::exchange(free_[grains_of(partner)], place));
    slot.mark |= 1;
    ++pairs_;
    return true;
  }

  Skimmer skimmer_;
  HugePages& memory_;
  Slot no_table_{};
  std::span<Slot> slots_{&no_table_, 1};  // a power of two, and never full
  size_t keys_ = 0;
  uint64_t pairs_ = 0;
  std::span<char> chunk_;
  std::array<char*, largest_record / grain> free_{};  // by size in grains
};

Sieve::Sieve(std::span<const Rule> rules, size_t memory_bytes, Join& rest)
    : memory_(memory_bytes), rest_(rest) {
  while (shards_.size() < shard_count) shards_.push_back(std::make_unique<Shard>(rules, memory_));
}

Sieve::~Sieve() = default;

Status Sieve::add(Side side, std::span<const KeyedText> records) {
  thread_local std::array<std::vector<Offer>, shard_count> offers;
  for (std::vector<Offer>& some : offers) some.clear();
  for (const KeyedText& record : records) {
    const uint64_t hash = hash_of(record.key);
    offers[shard_of(hash)].push_back({hash, &record});
  }
  return rest_.write([&](Join::Writer& rest) -> Status {
    // Sleeping on a busy shard costs more than its work, so those are passed over at first.
    for (const bool waits : {false, false, true}) {
      for (auto&& [shard, some] : std::views::zip(shards_, offers)) {
        if (some.empty()) continue;
        const auto lock =
            waits ? std::unique_lock(shard->mutex) : std::unique_lock(shard->mutex, std::try_to_lock);
        if (!lock) continue;
        WEIR_TRY(shard->add(side, some, rest));
        some.clear();
      }
    }
    return {};
  });
}

Status Sieve::finish(Tally& tally) {
  return rest_.write([&](Join::Writer& rest) -> Status {
    for (const auto& shard : shards_) WEIR_TRY(shard->finish(rest, tally));
    return {};
  });
}

bool Sieve::has_paired(std::string_view key) const {
  const uint64_t hash = hash_of(key);
  return shards_[shard_of(hash)]->has_paired(hash);
}

}  // namespace weir::compare
