#include "steps/places.hpp"

namespace weir::steps {

std::map<size_t, const Rejection*> Places::rejected(std::span<const Rejection> rejections) const {
  std::map<std::pair<int64_t, std::string_view>, const Rejection*> by_place;
  for (const Rejection& rejection : rejections)
    by_place.try_emplace({rejection.position, rejection.origin}, &rejection);
  std::map<size_t, const Rejection*> found;
  for (size_t index = 0; index < size() && !by_place.empty(); ++index) {
    const auto match = by_place.find({position(index), origin(index)});
    if (match != by_place.end()) found.emplace(index, match->second);
  }
  return found;
}

Rejection Places::restate(Rejection rejection, size_t index) const {
  rejection.origin = origin(index);
  rejection.position = position(index);
  return rejection;
}

}  // namespace weir::steps
