#include "base/backoff.hpp"

#include <algorithm>
#include <random>
#include <utility>

namespace weir {

Duration Backoff::next() {
  thread_local std::minstd_rand random(std::random_device{}());
  const Duration ceiling = std::exchange(ceiling_, std::min(2 * ceiling_, longest));
  return Duration(std::uniform_int_distribution(ceiling.count() / 2, ceiling.count())(random));
}

}  // namespace weir
