#include "tools/diagnose/hashing.hpp"

#include <array>

#include "base/text.hpp"

namespace weir::tools::diagnose {

uint64_t hash_of_any_spelling(std::string_view id) {
  constexpr size_t uuid_bytes = 36;
  id = trim(id);
  if (id.size() > uuid_bytes) return hash_of(id);
  std::array<char, uuid_bytes> digits;
  size_t count = 0;
  for (const char c : id) {
    const auto small = static_cast<char>(c | 0x20);
    if ((c == '-' && id.size() == uuid_bytes) || (c == '0' && count == 0)) continue;
    if ((c < '0' || c > '9') && (small < 'a' || small > 'f')) return hash_of(id);
    digits[count++] = small;
  }
  return hash_of({digits.data(), count});
}

}  // namespace weir::tools::diagnose
