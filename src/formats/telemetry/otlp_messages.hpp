#pragma once

#include <array>

#include "formats/telemetry/protobuf.hpp"
#include "formats/telemetry/records.hpp"

// One view of a message for each of OTLP's encodings, so that the walk through a request is written once.
// A field that is missing, or of another type, reads as empty.

namespace weir::formats::telemetry {

struct Key {
  uint32_t number;  ///< At most `ProtobufMessage::highest_number`.
  std::string_view name;
};

class ProtobufMessage {
 public:
  static constexpr uint32_t highest_number = 15;

  ProtobufMessage(std::string_view bytes, Arena& arena) : bytes_(bytes), arena_(arena) {
    for (protobuf::Reader reader(bytes); !reader.done();) {
      const protobuf::Field field = reader.next();
      if (field.number > highest_number) continue;
      present_ |= 1U << field.number;
      slots_[field.number] = {field.bits, field.bytes.data(), field.bytes.size()};
    }
  }

  bool has(Key key) const { return ((present_ >> key.number) & 1) != 0; }
  int64_t integer(Key key) const { return has(key) ? static_cast<int64_t>(slots_[key.number].bits) : 0; }
  double real(Key key) const { return std::bit_cast<double>(integer(key)); }
  size_t choice(Key key, std::span<const std::string_view> /*names*/) const { return integer(key); }
  /// For comparing only: it need not be UTF-8.
  std::string_view raw(Key key) const {
    return has(key) ? std::string_view(slots_[key.number].data, slots_[key.number].size) : "";
  }
  std::string_view text(Key key) const { return Value::string_or_bytes(raw(key)).text(arena_); }

  std::string_view id(Key key) const {
    static constexpr auto pairs = [] {
      constexpr std::string_view digits = "0123456789abcdef";
      std::array<std::array<char, 2>, 256> all{};
      for (size_t byte = 0; byte < all.size(); ++byte) all[byte] = {digits[byte >> 4], digits[byte & 15]};
      return all;
    }();
    const std::string_view bytes = raw(key);
    char* hex = arena_.allocate<char>(2 * bytes.size());
    for (size_t i = 0; i < bytes.size(); ++i)
      std::memcpy(hex + (2 * i), &pairs[static_cast<uint8_t>(bytes[i])], 2);
    return {hex, 2 * bytes.size()};
  }

  ProtobufMessage message(Key key) const { return {raw(key), arena_}; }

  void each(Key key, const auto& visit) const {
    if (!has(key)) return;
    for (protobuf::Reader reader(bytes_); !reader.done();) {
      const protobuf::Field field = reader.next();
      if (field.number == key.number) visit(ProtobufMessage(field.bytes, arena_));
    }
  }

 private:
  struct Slot {
    uint64_t bits;
    const char* data;
    size_t size;
  };

  std::string_view bytes_;
  Arena& arena_;
  uint32_t present_ = 0;
  std::array<Slot, highest_number + 1> slots_;  // only those that are present are set
};

class JsonMessage {
 public:
  JsonMessage(Value value, Arena& arena) : value_(value), arena_(arena) {}

  bool has(Key key) const { return get(key).kind() > Kind::null; }
  int64_t integer(Key key) const {
    const Value value = get(key);
    return value.is(Kind::boolean) ? int64_t{value.as_boolean()} : integer_of(value, arena_);
  }
  double real(Key key) const {
    const Value number = number_of(get(key), arena_);
    return number.present() ? number.as_double() : 0;
  }
  /// An enumeration is a number, or a name that ends in one of `names`.
  size_t choice(Key key, std::span<const std::string_view> names) const {
    const Value value = get(key);
    for (size_t i = 0; i < names.size() && value.is(Kind::string); ++i) {
      if (value.raw().ends_with(names[i])) return i;
    }
    return integer_of(value, arena_);
  }
  std::string_view raw(Key key) const { return text(key); }
  std::string_view text(Key key) const { return text_of(get(key), arena_); }
  std::string_view id(Key key) const { return id_of(get(key), arena_); }
  JsonMessage message(Key key) const { return {get(key), arena_}; }

  void each(Key key, const auto& visit) const {
    for (const Value element : elements_of(get(key), arena_)) visit(JsonMessage(element, arena_));
  }

 private:
  Value get(Key key) const { return member_of(value_, key.name, arena_); }

  Value value_;
  Arena& arena_;
};

}  // namespace weir::formats::telemetry
