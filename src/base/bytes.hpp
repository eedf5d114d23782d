#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

// Most keys and values are a few bytes long, where a call into the C library costs more than the work.

namespace weir {

template <class T>
T load_unaligned(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

/// Copies `bytes` to `to` and returns the end of the copy.
[[gnu::always_inline]] inline char* copy_bytes(char* to, std::string_view bytes) {
  const char* from = bytes.data();
  const size_t size = bytes.size();
  const auto both_ends = [&]<size_t width>() {
    std::memcpy(to, from, width);
    std::memcpy(to + size - width, from + size - width, width);
  };
  if (size > 32) {
    std::memcpy(to, from, size);
  } else if (size >= 16) {
    both_ends.operator()<16>();
  } else if (size >= 8) {
    both_ends.operator()<8>();
  } else if (size >= 4) {
    both_ends.operator()<4>();
  } else if (size > 0) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  }
  return to + size;
}

[[gnu::always_inline]] inline bool same_bytes(std::string_view left, std::string_view right) {
  const size_t size = right.size();
  if (left.size() != size) return false;
  const char* a = left.data();
  const char* b = right.data();
  const auto both_ends = [&]<class T>() {
    const size_t tail = size - sizeof(T);
    return ((load_unaligned<T>(a) ^ load_unaligned<T>(b)) |
            (load_unaligned<T>(a + tail) ^ load_unaligned<T>(b + tail))) == 0;
  };
  if (size > 16) return std::memcmp(a, b, size) == 0;
  if (size >= 8) return both_ends.operator()<uint64_t>();
  if (size >= 4) return both_ends.operator()<uint32_t>();
  if (size >= 2) return both_ends.operator()<uint16_t>();
  return size == 0 || *a == *b;
}

}  // namespace weir
