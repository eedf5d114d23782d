#include "record/row.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace weir {

const Header* Envelope::header(std::string_view name) const {
  for (size_t i = headers.size(); i-- > 0;) {
    const std::string_view own = headers[i].name;
    if (own.size() == name.size() && (same_bytes(own, name) || equals_ignoring_case(own, name)))
      return &headers[i];
  }
  return nullptr;
}

std::string describe(const Record& record) {
  return fmt::format("{} {} {}", record.origin->name, record.origin->position_name, record.position);
}

}  // namespace weir
