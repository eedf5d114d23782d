#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/bytes.hpp"

namespace weir {

/// Bump allocation for objects that need no destructor, all freed together. One thread at a time.
class Arena {
  struct Block;

 public:
  /// Past `limit_bytes`, allocation throws `LimitExceeded`.
  explicit Arena(size_t limit_bytes = SIZE_MAX) : limit_bytes_(limit_bytes) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { rewind({}); }

  /// Uninitialised room for `count` objects.
  template <class T>
  T* allocate(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignment);
    const size_t size = count > SIZE_MAX / 4 / sizeof(T) ? SIZE_MAX / 4 : count * sizeof(T);
    const size_t rounded = (size + alignment - 1) & ~(alignment - 1);
    if (rounded >= static_cast<size_t>(end_ - next_)) [[unlikely]]
      add_block(rounded);
    return reinterpret_cast<T*>(std::exchange(next_, next_ + rounded));
  }

  template <class T>
  T* make(const T& value) {
    return new (allocate<T>(1)) T(value);
  }

  std::string_view copy(std::string_view bytes) {
    char* to = allocate<char>(bytes.size());
    copy_bytes(to, bytes);
    return {to, bytes.size()};
  }

  template <class T>
  std::span<T> copy(std::span<const T> items) {
    T* to = allocate<T>(items.size());
    copy_bytes(reinterpret_cast<char*>(to),
               {reinterpret_cast<const char*>(items.data()), items.size_bytes()});
    return {to, items.size()};
  }

  struct Mark {
    Block* block = nullptr;
    char* next = nullptr;
  };
  Mark mark() const { return {block_, next_}; }

  /// Frees everything allocated since `mark` was taken.
  void rewind(Mark mark);

  /// Frees everything but keeps the first block, so that an arena reset for each record never allocates.
  void reset() {
    if (block_ == first_.block) [[likely]] {
      next_ = first_.next;
    } else {
      rewind(first_);
    }
  }

  /// The memory held, in bytes.
  size_t size() const { return size_bytes_; }

 private:
  static constexpr size_t alignment = 8;

  void add_block(size_t at_least);

  char* next_ = nullptr;
  char* end_ = nullptr;
  Block* block_ = nullptr;
  Mark first_;
  size_t size_bytes_ = 0;
  size_t limit_bytes_;
};

}  // namespace weir
