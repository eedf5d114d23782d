#include "jq/stack.hpp"

#include <pthread.h>

#include <algorithm>

#include "base/error.hpp"

namespace weir::jq {

uintptr_t find_stack_floor() {
  constexpr size_t reserve = size_t{1} << 20;
  constexpr size_t most_used = size_t{256} << 20;  // under `ulimit -s unlimited` there is no real bound
  pthread_attr_t attributes;
  WEIR_ASSERT(pthread_getattr_np(pthread_self(), &attributes) == 0);
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  const size_t used = std::min(size, most_used);
  return std::bit_cast<uintptr_t>(lowest) + (size - used) + std::min(reserve, used / 2);
}

}  // namespace weir::jq
