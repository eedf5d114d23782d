#include "formats/telemetry/protobuf.hpp"

namespace weir::formats::protobuf {
namespace {

void write_varint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

}  // namespace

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
