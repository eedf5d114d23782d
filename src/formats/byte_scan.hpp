#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"

// Searches in vector code that is chosen at run time.

namespace weir::formats {

size_t count_byte(std::string_view text, char byte);

/// Each place of `byte`, written to `room`. `text` must lie in a `Buffer`, whose padding is read.
std::span<const uint32_t> find_bytes(std::string_view text, char byte, Buffer& room);

/// Sets bit `i % 64` of `marks[i / 64]` where `text[i]` is one of `bytes`, of which there are one to four.
/// `text` must lie in a `Buffer`, whose padding is read.
void mark_bytes(std::string_view text, std::string_view bytes, std::vector<uint64_t>& marks);

/// Writes the place after each mark, and returns how many there are. `places` needs room for 8 more.
size_t list_marks(std::span<const uint64_t> marks, uint32_t* places);

/// Takes the lowest mark out of `marks`, and returns its place.
inline unsigned take_mark(uint64_t& marks) {
  const unsigned place = std::countr_zero(marks);
  marks &= marks - 1;
  return place;
}

/// The bits from each odd mark up to the next one: what lies within quotes, if the marks are quotes.
inline uint64_t between_pairs(uint64_t marks) {
#pragma GCC unroll 6
  for (unsigned shift = 1; shift < 64; shift *= 2) marks ^= marks << shift;
  return marks;
}

}  // namespace weir::formats
