#include "compare/join.hpp"

#define XXH_INLINE_ALL
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <thread>

#include "base/text.hpp"
#include "base/units.hpp"
#include "formats/descriptor_stream.hpp"

// Entries are scattered by their key's hash into partitions that each fit a core's cache, or at least memory.

namespace weir::compare {
namespace {

constexpr size_t block_bytes = (size_t{16} << 10) - (2 * Buffer::padding);

// It is followed by the key and the payload.
struct Head {
  uint32_t hash;
  uint32_t key_size;
  uint32_t payload_size : 31;
  uint32_t is_actual : 1;

  size_t entry_size() const { return sizeof(Head) + key_size + payload_size; }
};

std::string_view key_of(const char* entry) {
  return {entry + sizeof(Head), load_unaligned<Head>(entry).key_size};
}

[[gnu::always_inline]] inline void prefetch(const char* from, size_t bytes) {
  constexpr size_t cache_line = 64;
  constexpr size_t most_bytes = 1024;  // past that the processor has seen the pattern
  for (size_t offset = 0; offset < std::min(bytes, most_bytes) + cache_line; offset += cache_line)
    __builtin_prefetch(from + offset);
}

template <class Each>
void for_each_entry(std::string_view block, Each each) {
  for (const char* entry = block.begin(); entry != block.end();) {
    const auto head = load_unaligned<Head>(entry);
    prefetch(entry + 2048, head.entry_size());
    each(entry, head);
    entry += head.entry_size();
  }
}

// Groups the entries of some blocks. Its memory is used again for each partition.
class Grouper {
 public:
  void add(std::string_view block) {
    for_each_entry(block, [&](const char* entry, Head head) { links_.push_back({entry, head.hash}); });
  }

  Status visit_all(size_t thread, Join::Visit visit) {
    chain();
    for (size_t i = 0; i < firsts_.size(); ++i) {
      prefetch_pair(firsts_[std::min(i + 8, firsts_.size() - 1)]);
      const uint32_t first = firsts_[i];
      for (auto& payloads : sides_) payloads.clear();
      for (uint32_t at = first; at != none; at = links_[at].next) {
        const auto head = load_unaligned<Head>(links_[at].entry);
        sides_[head.is_actual].emplace_back(key_of(links_[at].entry).end(), size_t{head.payload_size});
      }
      WEIR_TRY(visit(thread, {key_of(links_[first].entry), sides_[0], sides_[1]}));
    }
    links_.clear();
    return {};
  }

 private:
  static constexpr uint32_t none = UINT32_MAX;

  struct Link {
    const char* entry;
    uint32_t hash;
    uint32_t next = none;
  };

  [[gnu::always_inline]] void prefetch_pair(uint32_t first) const {
    constexpr size_t usual_entry_bytes = 192;
    prefetch(links_[first].entry, usual_entry_bytes);
    if (links_[first].next != none) prefetch(links_[links_[first].next].entry, usual_entry_bytes);
  }

  void chain() {
    slots_.assign(std::bit_ceil((2 * links_.size()) + 1), none);
    firsts_.clear();
    const size_t mask = slots_.size() - 1;
    for (uint32_t i = 0; i < links_.size(); ++i) {
      Link& link = links_[i];
      const auto holds_other_key = [&](uint32_t first) {
        return first != none && (links_[first].hash != link.hash ||
                                 !same_bytes(key_of(links_[first].entry), key_of(link.entry)));
      };
      size_t slot = link.hash & mask;
      while (holds_other_key(slots_[slot])) slot = (slot + 1) & mask;
      if (slots_[slot] == none) {
        firsts_.push_back(slots_[slot] = i);
      } else {
        link.next = std::exchange(links_[slots_[slot]].next, i);
      }
    }
  }

  std::vector<Link> links_;
  std::vector<uint32_t> slots_;
  std::vector<uint32_t> firsts_;
  std::array<std::vector<std::string_view>, 2> sides_;
};

}  // namespace

Status Join::Writer::add(Side side, std::string_view key, std::string_view payload) {
  const uint64_t hash = XXH3_64bits(key.data(), key.size());
  const size_t partition = (hash >> 32) % partition_count;
  const Head head{static_cast<uint32_t>(hash), static_cast<uint32_t>(key.size()),
                  static_cast<uint32_t>(payload.size()), side == Side::actual};
  Buffer& block = open_[partition];
  if (block.size() + head.entry_size() >= block.capacity()) [[unlikely]] {
    WEIR_TRY(join_.seal(partition, block.view()));
    block.clear();
    if (block.capacity() > 2 * block_bytes) block = {};
    block.reserve(std::max(block_bytes, head.entry_size()));
  }
  char* const to = block.reserve(head.entry_size());
  std::memcpy(to, &head, sizeof(head));
  block.commit(copy_bytes(copy_bytes(to + sizeof(head), key), payload));
  // Or the next entry's stores would wait for memory, and all the work on later records with them.
  prefetch(to + head.entry_size(), head.entry_size());
  return {};
}

Status Join::write(FunctionRef<Status(Writer&)> work) {
  std::unique_lock lock(mutex_);
  if (idle_writers_.empty()) idle_writers_.push_back(std::make_unique<Writer>(*this));
  std::unique_ptr<Writer> writer = std::move(idle_writers_.back());
  idle_writers_.pop_back();
  lock.unlock();
  Status status = work(*writer);
  lock.lock();
  idle_writers_.push_back(std::move(writer));
  return status;
}

Status Join::seal(size_t partition, std::string_view block) {
  if (block.empty()) return {};
  std::unique_lock lock(mutex_);
  partitions_[partition].bytes += block.size();
  if (char* const to = memory_.take(block.size())) {
    partitions_[partition].held.emplace_back(to, block.size());
    lock.unlock();
    std::memcpy(to, block.data(), block.size());
    return {};
  }
  if (!file_) file_ = WEIR_TRY(formats::scratch_file());
  uint64_t offset = std::exchange(file_bytes_, file_bytes_ + block.size());
  partitions_[partition].spilled.push_back({offset, block.size()});
  lock.unlock();
  for (std::string_view rest = block; !rest.empty();) {
    const ssize_t written = ::pwrite(file_.get(), rest.data(), rest.size(), static_cast<off_t>(offset));
    if (written < 0)
      return fatal("cannot write a temporary file: {}; set TMPDIR to a folder with room", errno_text());
    rest.remove_prefix(written);
    offset += written;
  }
  return {};
}

Status Join::read(Extent extent, Buffer& into) const {
  char* const to = into.reserve(extent.size);
  if (std::cmp_not_equal(::pread(file_.get(), to, extent.size, static_cast<off_t>(extent.offset)),
                         extent.size))
    return fatal("cannot read a temporary file back: {}", errno_text());
  into.commit(to + extent.size);
  return {};
}

// A partition that is too large is read several times, each time for a share of its keys.
Status Join::load_share(const Partition& partition, uint32_t share, uint32_t shares, Buffer& into) const {
  const auto take = [&](std::string_view block) -> Status {
    std::string_view key;
    for_each_entry(block, [&](const char* entry, Head head) {
      if ((uint64_t{head.hash} * shares) >> 32 != share) return;
      into.append({entry, head.entry_size()});
      key = key_of(entry);
    });
    const size_t limit = std::max(memory_bytes_, default_memory_bytes);
    if (into.size() <= limit) return {};
    return fatal("over {} of records share one key, probably \"{}\"; choose a key that tells them apart",
                 format_size(limit), abbreviate(key, 100));
  };
  for (const std::string_view block : partition.held) WEIR_TRY(take(block));
  Buffer block;
  for (const Extent extent : partition.spilled) {
    block.clear();
    WEIR_TRY(read(extent, block));
    WEIR_TRY(take(block.view()));
  }
  return {};
}

Status Join::drain(size_t thread, size_t threads, Visit visit) {
  const size_t room = std::max(memory_bytes_ / (2 * threads), 4 * block_bytes);
  Grouper grouper;
  Buffer loaded;
  for (size_t index = 0; (index = next_partition_++) < partition_count;) {
    const Partition partition = std::move(partitions_[index]);
    const auto shares = static_cast<uint32_t>((partition.bytes / room) + 1);
    for (uint32_t share = 0; share < shares; ++share) {
      loaded.clear();
      if (shares == 1) {
        for (const std::string_view block : partition.held) grouper.add(block);
        for (const Extent extent : partition.spilled) WEIR_TRY(read(extent, loaded));
      } else {
        WEIR_TRY(load_share(partition, share, shares, loaded));
      }
      grouper.add(loaded.view());
      WEIR_TRY(grouper.visit_all(thread, visit));
    }
  }
  return {};
}

Status Join::for_each_key(size_t threads, Visit visit) {
  for (const auto& writer : std::exchange(idle_writers_, {})) {
    for (size_t i = 0; i < partition_count; ++i) WEIR_TRY(seal(i, writer->open_[i].view()));
  }
  std::vector<Status> results(threads);
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (size_t thread = 0; thread < threads; ++thread) {
    running.emplace_back([&, thread] {
      try {
        results[thread] = drain(thread, threads, visit);
      } catch (const std::exception& error) {
        results[thread] = fatal("{}", error.what());
      }
      if (!results[thread]) next_partition_ = partition_count;
    });
  }
  running.clear();
  for (const Status& result : results) WEIR_TRY(result);
  return {};
}

}  // namespace weir::compare
