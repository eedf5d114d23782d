#pragma once

#include <fast_float/fast_float.h>

#include <array>

#include "base/bytes.hpp"
#include "tools/diagnose/hashing.hpp"

// The fields of a call are short, and their lengths vary from one to the next. Branching on the length costs
// more than all the rest, so these read whole words instead. `padded` promises that the 16 bytes from the
// start of a text can be read, as they can in a `Buffer`.

namespace weir::tools::diagnose {

/// Up to 16 bytes, and zeros after them.
template <bool padded>
[[gnu::always_inline]] inline std::array<uint64_t, 2> words_of(std::string_view text) {
  std::array<uint64_t, 2> words{};
  if constexpr (padded) {
    static constexpr std::array<uint64_t, 4> ones_then_zeros{~0ULL, ~0ULL, 0, 0};
    const char* mask = reinterpret_cast<const char*>(&ones_then_zeros) + 16 - text.size();
    words[0] = load_unaligned<uint64_t>(text.data()) & load_unaligned<uint64_t>(mask);
    words[1] = load_unaligned<uint64_t>(text.data() + 8) & load_unaligned<uint64_t>(mask + 8);
  } else if (text.size() > 8) {
    words[0] = load_unaligned<uint64_t>(text.data());
    words[1] = load_unaligned<uint64_t>(text.data() + text.size() - 8) >> (8 * (16 - text.size()));
  } else if (text.size() >= 4) {
    words[0] = load_unaligned<uint32_t>(text.data()) |
               (uint64_t{load_unaligned<uint32_t>(text.data() + text.size() - 4)} << (8 * (text.size() - 4)));
  } else {
    for (const size_t i : {size_t{0}, text.size() / 2, text.size() - 1})
      words[0] |= uint64_t{static_cast<uint8_t>(text[i])} << (8 * i);
  }
  return words;
}

/// 0 for an empty text.
template <bool padded>
[[gnu::always_inline]] inline uint64_t hash_of_name(std::string_view name) {
  if (name.empty()) return 0;
  if (name.size() > 16) return hash_of(name);
  const auto [low, high] = words_of<padded>(name);
  const auto product = static_cast<unsigned __int128>(low ^ 0xa0761d6478bd642f) * (high ^ 0xe7037ed1a0b428db);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

/// 0 only for an empty text.
template <bool padded = false>
[[gnu::always_inline]] inline uint32_t hash_of_address(std::string_view address) {
  return address.empty() ? 0 : static_cast<uint32_t>(hash_of_name<padded>(address)) | 1;
}

/// The number, if `text` is nothing but 1 to 16 digits; otherwise negative.
template <bool padded>
[[gnu::always_inline]] inline int64_t digits_of(std::string_view text) {
  if (text.empty() || text.size() > 16) return -1;
  constexpr uint64_t zeros = 0x3030303030303030;
  // The first `count` digits of a word, after enough zeros to make eight.
  const auto parse = [](uint64_t word, size_t count) -> int64_t {
    word = ((word ^ zeros) << (8 * (8 - count))) ^ zeros;
    if (!fast_float::is_made_of_eight_digits_fast(word)) return -1;
    return fast_float::parse_eight_digits_unrolled(word);
  };
  const uint64_t first = padded ? load_unaligned<uint64_t>(text.data()) : words_of<false>(text)[0];
  if (text.size() <= 8) return parse(first, text.size());
  const int64_t upper = parse(first, text.size() - 8);
  const int64_t lower = parse(load_unaligned<uint64_t>(text.data() + text.size() - 8), 8);
  return (upper | lower) < 0 ? -1 : (upper * 100'000'000) + lower;
}

}  // namespace weir::tools::diagnose
