#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

// Protobuf's wire format, which is all that the few fields of OTLP and remote-write need. Generated classes
// would slow every start of the program.

namespace weir::formats::protobuf {

inline constexpr uint64_t varint_type = 0;
inline constexpr uint64_t fixed64_type = 1;
inline constexpr uint64_t bytes_type = 2;
inline constexpr uint64_t fixed32_type = 5;

class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A field has either bytes or the bits of a number; the other is empty.
struct Field {
  uint32_t number = 0;
  uint64_t bits = 0;
  std::string_view bytes;
};

/// Reads the fields of one message, in order. Throws `Malformed`.
class Reader {
 public:
  explicit Reader(std::string_view message) : rest_(message) {}

  bool done() const { return rest_.empty(); }
  Field next();

 private:
  uint64_t varint();
  std::string_view take(uint64_t size);

  std::string_view rest_;
};

inline uint64_t Reader::varint() {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  throw Malformed("a number does not end");
}

inline std::string_view Reader::take(uint64_t size) {
  if (size > rest_.size()) throw Malformed("a field is longer than its message");
  const std::string_view taken(rest_.data(), size);
  rest_.remove_prefix(size);
  return taken;
}

inline Field Reader::next() {
  const uint64_t tag = varint();
  const auto number = static_cast<uint32_t>(tag >> 3);
  if (number == 0) throw Malformed("a field has the number 0");
  switch (tag & 7) {
    case varint_type:
      return {number, varint()};
    case fixed64_type:
      return {number, load_unaligned<uint64_t>(take(8).data())};
    case bytes_type:
      return {number, 0, take(varint())};
    case fixed32_type:
      return {number, load_unaligned<uint32_t>(take(4).data())};
    default:
      throw Malformed("a field has an unknown wire type");
  }
}

void write_integer(uint32_t number, uint64_t value, std::string& out);
void write_double(uint32_t number, double value, std::string& out);
void write_bytes(uint32_t number, std::string_view bytes, std::string& out);

}  // namespace weir::formats::protobuf
