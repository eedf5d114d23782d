#include "formats/telemetry/protobuf.hpp"

#include "base/bytes.hpp"

namespace weir::formats::protobuf {
namespace {

constexpr uint64_t varint_type = 0;
constexpr uint64_t fixed64_type = 1;
constexpr uint64_t bytes_type = 2;
constexpr uint64_t fixed32_type = 5;

void write_varint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

}  // namespace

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

Field Reader::next() {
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

void write_integer(uint32_t number, uint64_t value, std::string& out) {
  write_varint((number << 3) | varint_type, out);
  write_varint(value, out);
}

void write_double(uint32_t number, double value, std::string& out) {
  write_varint((number << 3) | fixed64_type, out);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void write_bytes(uint32_t number, std::string_view bytes, std::string& out) {
  write_varint((number << 3) | bytes_type, out);
  write_varint(bytes.size(), out);
  out.append(bytes);
}

}  // namespace weir::formats::protobuf
