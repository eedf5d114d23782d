#include "record/json_escapes.hpp"

#include <bit>

#include "base/vector_targets.hpp"
#include "record/json_string.hpp"

#define HWY_TARGET_INCLUDE "record/json_escapes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The usual escapes pass without a branch, which in prose would mispredict at each.
size_t valid_prefix(std::string_view inside) {
  const hn::CappedTag<uint8_t, 64> tag;
  const auto* data = reinterpret_cast<const uint8_t*>(inside.data());
  size_t checked = 0;
  for (size_t block = 0; block < inside.size(); block += hn::Lanes(tag)) {
    const auto next = hn::LoadU(tag, data + block + 1);
    const auto usual = hn::Or(hn::Or(hn::Eq(next, hn::Set(tag, 'n')), hn::Eq(next, hn::Set(tag, '"'))),
                              hn::Or(hn::Eq(next, hn::Set(tag, '/')), hn::Eq(next, hn::Set(tag, 't'))));
    const auto backslashes = hn::Eq(hn::LoadU(tag, data + block), hn::Set(tag, '\\'));
    for (uint64_t rest = hn::BitsFromMask(tag, hn::AndNot(usual, backslashes)); rest != 0; rest &= rest - 1) {
      const size_t at = block + std::countr_zero(rest);
      if (at >= inside.size()) break;
      if (at < checked) continue;  // the second of two backslashes
      const size_t length = json_escape_length(inside.data() + at);
      if (length == 0) return at;
      checked = at + length;
    }
  }
  return inside.size();
}

}  // namespace
}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(valid_prefix);

size_t valid_json_escapes(std::string_view inside) { return HWY_DYNAMIC_DISPATCH(valid_prefix)(inside); }

}  // namespace weir
#endif
