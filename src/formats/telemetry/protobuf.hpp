#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

// Protobuf's wire format, which is all that the few fields of OTLP and remote-write need. Generated classes
// would slow every start of the program.

namespace weir::formats::protobuf {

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

void write_integer(uint32_t number, uint64_t value, std::string& out);
void write_double(uint32_t number, double value, std::string& out);
void write_bytes(uint32_t number, std::string_view bytes, std::string& out);

}  // namespace weir::formats::protobuf
