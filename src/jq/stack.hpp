#pragma once

#include <bit>
#include <cstdint>

namespace weir::jq {

uintptr_t find_stack_floor();

/// The address below which the calling thread must not recurse. What lies beyond it is enough for the work
/// that is bounded in other ways, such as writing a value or matching a regex.
inline uintptr_t stack_floor() {
  static thread_local constinit uintptr_t floor = 0;
  if (floor == 0) [[unlikely]]
    floor = find_stack_floor();
  return floor;
}

[[gnu::always_inline]] inline bool stack_is_low(uintptr_t floor) {
  return std::bit_cast<uintptr_t>(__builtin_frame_address(0)) < floor;
}

}  // namespace weir::jq
