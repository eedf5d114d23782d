#include "base/buffer.hpp"

#include <algorithm>
#include <new>

namespace weir {

void Buffer::grow(size_t count) {
  const size_t used = size();
  const size_t wanted = std::max({used + count + 1, 2 * capacity(), size_t{192}});
  auto* memory = static_cast<char*>(std::realloc(begin_, wanted + padding));
  if (memory == nullptr) throw std::bad_alloc();
  begin_ = memory;
  end_ = memory + used;
  limit_ = memory + wanted;
}

}  // namespace weir
