#include "formats/byte_scan.hpp"

#include <algorithm>
#include <array>

#include "base/vector_targets.hpp"

#define HWY_TARGET_INCLUDE "formats/byte_scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::formats::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::CappedTag<uint8_t, 64>;

size_t count(std::string_view text, char byte) {
  const Bytes tag;
  const auto* data = reinterpret_cast<const uint8_t*>(text.data());
  const auto wanted = hn::Set(tag, static_cast<uint8_t>(byte));
  size_t found = 0;
  size_t at = 0;
  for (; at + hn::Lanes(tag) <= text.size(); at += hn::Lanes(tag))
    found += hn::CountTrue(tag, hn::Eq(hn::LoadU(tag, data + at), wanted));
  return found + std::ranges::count(text.substr(at), byte);
}

// Most blocks hold the byte once or not at all, and a branch on which would mispredict. So those that hold it
// are gathered first.
void find_all(std::string_view text, char byte, Buffer& places) {
  constexpr size_t slice_bytes = 16'384;
  struct Block {
    uint64_t hits;
    size_t start;
  };
  const Bytes tag;
  const auto* data = reinterpret_cast<const uint8_t*>(text.data());
  const auto wanted = hn::Set(tag, static_cast<uint8_t>(byte));
  std::array<Block, slice_bytes / hn::MaxLanes(tag)> blocks;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.size(), at + slice_bytes);
    Block* last = blocks.data();
#pragma GCC unroll 4
    for (; at < end; at += hn::Lanes(tag)) {
      const uint64_t hits = hn::BitsFromMask(tag, hn::Eq(hn::LoadU(tag, data + at), wanted));
      *last = {hits, at};
      last += hits != 0 ? 1 : 0;
    }
    auto* to = reinterpret_cast<uint32_t*>(places.reserve(slice_bytes * sizeof(uint32_t)));
    for (auto [hits, start] : std::span(blocks.data(), last)) {
      do {
        *to = start + take_mark(hits);
        to += *to < end ? 1 : 0;
      } while (hits != 0);
    }
    places.commit(reinterpret_cast<char*>(to));
  }
}

void mark(std::string_view text, std::string_view bytes, uint64_t* marks) {
  const Bytes tag;
  const auto* data = reinterpret_cast<const uint8_t*>(text.data());
  const auto first = hn::Set(tag, static_cast<uint8_t>(bytes[0]));
  const auto second = hn::Set(tag, static_cast<uint8_t>(bytes[1 % bytes.size()]));
  const auto third = hn::Set(tag, static_cast<uint8_t>(bytes[2 % bytes.size()]));
  const auto fourth = hn::Set(tag, static_cast<uint8_t>(bytes.back()));
  for (size_t at = 0; at < text.size(); at += 64) {
    uint64_t word = 0;
    for (size_t lane = 0; lane < 64; lane += hn::Lanes(tag)) {
      const auto block = hn::LoadU(tag, data + at + lane);
      const auto hits = hn::Or(hn::Or(hn::Eq(block, first), hn::Eq(block, second)),
                               hn::Or(hn::Eq(block, third), hn::Eq(block, fourth)));
      word |= hn::BitsFromMask(tag, hits) << lane;
    }
    marks[at / 64] = word;
  }
}

// Writing a fixed number of places for each word, and keeping only the true ones, spares a branch for each.
size_t list(std::span<const uint64_t> marks, uint32_t* places) {
  const uint32_t* const first = places;
  uint32_t base = 1;
  for (uint64_t word : marks) {
    uint32_t* const end = places + std::popcount(word);
    do {
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) *places++ = base + take_mark(word);
    } while (word != 0);
    places = end;
    base += 64;
  }
  return places - first;
}

}  // namespace
}  // namespace weir::formats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir::formats {

HWY_EXPORT(count);
HWY_EXPORT(find_all);
HWY_EXPORT(mark);
HWY_EXPORT(list);

size_t count_byte(std::string_view text, char byte) { return HWY_DYNAMIC_DISPATCH(count)(text, byte); }

std::span<const uint32_t> find_bytes(std::string_view text, char byte, Buffer& room) {
  room.clear();
  HWY_DYNAMIC_DISPATCH(find_all)(text, byte, room);
  return {reinterpret_cast<const uint32_t*>(room.data()), room.size() / sizeof(uint32_t)};
}

void mark_bytes(std::string_view text, std::string_view bytes, std::vector<uint64_t>& marks) {
  marks.resize((text.size() + 63) / 64);
  HWY_DYNAMIC_DISPATCH(mark)(text, bytes, marks.data());
  if (const size_t used = text.size() % 64; used != 0) marks.back() &= (uint64_t{1} << used) - 1;
}

size_t list_marks(std::span<const uint64_t> marks, uint32_t* places) {
  return HWY_DYNAMIC_DISPATCH(list)(marks, places);
}

}  // namespace weir::formats
#endif
