#include "base/arena.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"

namespace weir {

struct Arena::Block {
  Block* previous;
  size_t size;
};

void Arena::add_block(size_t at_least) {
  // One size of small block, so that the allocator hands back the ones that are still in the cache.
  constexpr size_t small_block = size_t{32} << 10;
  constexpr size_t large_block = size_t{1} << 20;
  const size_t usual = size_bytes_ < 4 * large_block ? small_block : large_block;
  // ASan sees only the bounds of blocks, so there each allocation gets one of its own.
  const size_t size = __has_feature(address_sanitizer)
                          ? at_least + sizeof(Block)
                          : std::max(usual, at_least + sizeof(Block) + alignment);
  if (size > limit_bytes_ - size_bytes_) {
    throw LimitExceeded(fmt::format("needs more than the limit of {} MiB of memory", limit_bytes_ >> 20));
  }
  auto* memory = static_cast<char*>(std::malloc(size));
  if (memory == nullptr) throw std::bad_alloc();
  block_ = new (memory) Block{block_, size};
  next_ = memory + sizeof(Block);
  end_ = memory + size;
  size_bytes_ += size;
  if (block_->previous == nullptr && size == small_block) first_ = mark();
}

void Arena::rewind(Mark mark) {
  while (block_ != mark.block) {
    size_bytes_ -= block_->size;
    std::free(std::exchange(block_, block_->previous));
  }
  if (block_ == nullptr) first_ = {};
  next_ = mark.next;
  end_ = block_ == nullptr ? nullptr : reinterpret_cast<char*>(block_) + block_->size;
}

}  // namespace weir
