#pragma once

#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "base/bytes.hpp"

namespace weir {

/// Growable bytes that are never zero-filled. `padding` bytes past the capacity may always be read and
/// written, so vector code needs no special case for the end.
class Buffer {
 public:
  static constexpr size_t padding = 64;

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() { std::free(begin_); }

  char* data() { return begin_; }
  size_t size() const { return end_ - begin_; }
  size_t capacity() const { return limit_ - begin_; }
  bool empty() const { return end_ == begin_; }
  std::string_view view() const { return {begin_, size()}; }

  /// Makes room for `count` more bytes and returns where they go. Follow with `commit`.
  char* reserve(size_t count) {
    if (count >= static_cast<size_t>(limit_ - end_)) [[unlikely]]
      grow(count);
    return end_;
  }
  /// Takes everything up to `end` into the buffer.
  void commit(char* end) { end_ = end; }

  void append(std::string_view bytes) { commit(copy_bytes(reserve(bytes.size()), bytes)); }
  void push_back(char byte) {
    *reserve(1) = byte;
    ++end_;
  }
  void truncate(size_t size) { end_ = begin_ + size; }
  void clear() { end_ = begin_; }

  /// Puts a zero byte after the contents, without counting it.
  void terminate() { *reserve(0) = '\0'; }

 private:
  void grow(size_t count);
  void swap(Buffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace weir
