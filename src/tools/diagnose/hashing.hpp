#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace weir::tools::diagnose {

/// Ids and names are told apart by this alone. It is the same in every process.
[[gnu::flatten]] inline uint64_t hash_of(std::string_view text) {
  return XXH3_64bits(text.data(), text.size());
}

/// The same for a hex id in either case, with or without leading zeros and a UUID's dashes.
uint64_t hash_of_any_spelling(std::string_view id);

/// Tracers and loggers spell one id differently. Without logs, no time is spent on that.
[[gnu::always_inline]] inline uint64_t hash_of_id(std::string_view id, bool with_logs) {
  return with_logs ? hash_of_any_spelling(id) : hash_of(id);
}

/// For keys that are hashes already.
struct Prehashed {
  using is_avalanching = std::true_type;
  size_t operator()(uint64_t hash) const { return hash; }
};

template <class T>
using ByHash = boost::unordered_flat_map<uint64_t, T, Prehashed>;

}  // namespace weir::tools::diagnose
