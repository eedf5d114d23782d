#pragma once

#include <bit>
#include <string_view>

#include "base/bytes.hpp"

namespace weir::connectors {

/// The replication protocol counts microseconds from the year 2000.
inline constexpr int64_t postgres_epoch_ms = 946'684'800'000;

/// One column of a row.
struct WireCell {
  enum class Kind : char { null = 'n', unchanged = 'u', text = 't' };

  Kind kind;
  std::string_view text;

  bool operator==(const WireCell&) const = default;
};

/// Takes the parts of a replication message from its front. Past the end they are zero or empty.
class WireReader {
 public:
  explicit WireReader(std::string_view message) : rest_(message) {}

  std::string_view bytes(size_t count) {
    const std::string_view front = rest_.substr(0, count);
    rest_.remove_prefix(front.size());
    return front;
  }
  template <class Integer>
  Integer number() {
    const std::string_view front = bytes(sizeof(Integer));
    return front.size() < sizeof(Integer) ? 0 : std::byteswap(load_unaligned<Integer>(front.data()));
  }
  char tag() { return static_cast<char>(number<uint8_t>()); }
  std::string_view name() {
    const std::string_view text = bytes(rest_.find('\0'));
    bytes(1);
    return text;
  }
  std::string_view rest() const { return rest_; }

  WireCell cell() {
    const auto kind = static_cast<WireCell::Kind>(tag());
    return {kind, kind == WireCell::Kind::text ? bytes(number<uint32_t>()) : std::string_view()};
  }

 private:
  std::string_view rest_;
};

}  // namespace weir::connectors
