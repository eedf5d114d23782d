#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace weir::flags {

/// MurmurHash3 x86-32 with seed 0, by which flagd puts keys into buckets.
inline uint32_t murmur3(std::string_view bytes) {
  static_assert(std::endian::native == std::endian::little);
  const auto scramble = [](uint32_t block) { return std::rotl(block * 0xcc9e2d51U, 15) * 0x1b873593U; };
  const auto size = static_cast<uint32_t>(bytes.size());
  uint32_t hash = 0;
  for (uint32_t block = 0; bytes.size() >= sizeof block; bytes.remove_prefix(sizeof block)) {
    std::memcpy(&block, bytes.data(), sizeof block);
    hash = (std::rotl(hash ^ scramble(block), 13) * 5) + 0xe6546b64U;
  }
  uint32_t tail = 0;
  for (size_t i = 0; i < bytes.size(); ++i) tail |= uint32_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  hash ^= scramble(tail) ^ size;
  hash = (hash ^ (hash >> 16)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13)) * 0xc2b2ae35U;
  return hash ^ (hash >> 16);
}

}  // namespace weir::flags
