#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/arena.hpp"
#include "base/bytes.hpp"

namespace weir {

/// JSON's types, in jq's sort order.
enum class Kind : uint8_t { absent, null, boolean, number, string, array, object };

std::string_view kind_name(Kind kind);

struct Member;
class Table;

/// A JSON value in 16 bytes. It owns nothing: it points into a batch's input or into an arena, and is
/// valid as long as they are. Values never change, and copying one is free.
///
/// Work is put off until it is needed: a number stays text, a string stays escaped, a parsed array or
/// object remembers its bytes, and a table's row is only its number. Accessors that may have to do that
/// work take an arena for the result. Each accessor needs a value of the right kind.
class Value {
 public:
  /// How a value is held. The upper four bits are its `Kind`.
  enum class Form : uint8_t {
    absent = 0x00,  ///< No value at all: a missing member, or the body of a tombstone.
    signal,         ///< Not data: an evaluator's own marker, which never leaves it.
    null = 0x10,
    boolean = 0x20,
    integer = 0x30,
    real,
    number_text,
    string = 0x40,   ///< UTF-8.
    plain_string,    ///< UTF-8 that needs no escapes in JSON.
    escaped_string,  ///< The inside of a valid JSON string.
    bytes,           ///< Binary. As text, and so in JSON and to jq, it is its base64.
    array = 0x50,
    parsed_array,
    edited_array,  ///< See record/edit.hpp.
    object = 0x60,
    parsed_object,
    edited_object,
    table_row,  ///< A delimited line or a row of columns, seen as an object.
  };

  constexpr Value() = default;

  static constexpr Value null() { return {Form::null, 0, 0}; }
  static constexpr Value signal(uint32_t code) { return {Form::signal, 0, code}; }
  static constexpr Value boolean(bool value) { return {Form::boolean, value ? 1U : 0U, 0}; }
  static constexpr Value integer(int64_t value) { return {Form::integer, static_cast<uint64_t>(value), 0}; }
  static constexpr Value real(double value) { return {Form::real, std::bit_cast<uint64_t>(value), 0}; }
  /// `text` must be a valid JSON number.
  static Value number_text(std::string_view text) { return slice(Form::number_text, text); }
  static Value string(std::string_view utf8) { return slice(Form::string, utf8); }
  static Value plain_string(std::string_view utf8) { return slice(Form::plain_string, utf8); }
  static Value bytes(std::string_view binary) { return slice(Form::bytes, binary); }
  /// A string if `content` is UTF-8, or else bytes.
  static Value string_or_bytes(std::string_view content);
  static Value array(std::span<const Value> elements) {
    return at(Form::array, elements.data(), elements.size());
  }
  /// The keys must differ, and be in the form `string` or `plain_string`.
  static Value object(std::span<const Member> members);
  static Value table_row(const Table& table, uint32_t row) { return at(Form::table_row, &table, row); }

  Form form() const { return static_cast<Form>(meta_); }
  Kind kind() const { return static_cast<Kind>((meta_ >> 4) & 0xf); }
  bool is(Kind expected) const { return kind() == expected; }
  bool present() const { return !is(Kind::absent); }
  /// As jq has it: everything but null and false.
  bool truthy() const { return kind() > Kind::boolean || word_ != 0; }

  bool as_boolean() const { return word_ != 0; }

  /// This number in the form `integer` if it is written as one and fits 64 bits, or else as a `real`.
  Value parsed_number() const { return form() == Form::number_text ? parse_number() : *this; }
  /// For the form `integer`.
  int64_t as_integer() const { return static_cast<int64_t>(word_); }
  double as_double() const {
    const Value number = parsed_number();
    return number.form() == Form::integer ? static_cast<double>(number.as_integer())
                                          : std::bit_cast<double>(number.word_);
  }

  /// A string as UTF-8.
  std::string_view text(Arena& arena) const { return form() <= Form::plain_string ? raw() : decode(arena); }
  /// A string as UTF-8, or binary as it is.
  std::string_view content(Arena& arena) const { return form() == Form::bytes ? raw() : text(arena); }
  /// The stored bytes of a string in any form, or of a `number_text`.
  std::string_view raw() const { return {pointer<char>(), count()}; }

  /// The number of an array's elements or an object's members.
  size_t size(Arena& arena) const;

  std::span<const Value> elements(Arena& arena) const {
    return form() == Form::edited_array ? edited_elements(arena) : std::span(pointer<Value>(), count());
  }
  /// `index` must be below `size()`.
  Value element(size_t index, Arena& arena) const {
    return form() == Form::edited_array ? edited_element(index, arena) : pointer<Value>()[index];
  }

  /// In their order. Of a key that the input repeats, the last value stands in the first place.
  std::span<const Member> members(Arena& arena) const;
  /// An object's member, or an absent value.
  Value get(std::string_view key, Arena& arena) const;

  /// The JSON that this array or object was parsed from, if it has no space between its tokens.
  std::optional<std::string_view> compact_source() const;

  /// For the form `table_row`.
  const Table& table() const { return *pointer<Table>(); }
  uint32_t row() const { return count(); }
  /// For the form `signal`.
  uint32_t signal_code() const { return count(); }

  /// A promise that this string's or number's bytes outlive the batch, which spares `keep` a copy.
  Value stable() const { return with(stable_flag); }
  Value unstable() const { return {form(), word_, count()}; }
  bool is_stable() const { return (meta_ & stable_flag) != 0; }

  /// Whether both are the very same value, and not only equal.
  bool identical_to(Value other) const { return word_ == other.word_ && meta_ == other.meta_; }

 private:
  friend class JsonGrammar;
  friend class EditedContainer;
  friend class Keeper;

  static constexpr uint64_t stable_flag = 1U << 8;
  // A parsed container's source text stands in the slot before its first element, with these flags.
  static constexpr uint64_t compact_flag = 1U << 9;
  static constexpr uint64_t unique_keys_flag = 1U << 10;

  constexpr Value(Form form, uint64_t word, size_t count)
      : word_(word), meta_(static_cast<uint64_t>(form) | (uint64_t{count} << 32)) {}
  static Value at(Form form, const void* address, size_t count) {
    return {form, std::bit_cast<uint64_t>(address), count};
  }
  static Value slice(Form form, std::string_view text) { return at(form, text.data(), text.size()); }

  template <class T>
  const T* pointer() const {
    return std::bit_cast<const T*>(word_);
  }
  uint32_t count() const { return meta_ >> 32; }
  Value with(uint64_t flags) const {
    Value result = *this;
    result.meta_ |= flags;
    return result;
  }
  Value source() const;

  Value parse_number() const;
  std::string_view decode(Arena& arena) const;
  std::span<const Value> edited_elements(Arena& arena) const;
  Value edited_element(size_t index, Arena& arena) const;
  std::span<const Member> indirect_members(Arena& arena) const;
  Value indirect_get(std::string_view key, Arena& arena) const;

  uint64_t word_ = 0;
  uint64_t meta_ = 0;  // the form, then flags, then a count in the upper half
};

struct Member {
  Value key;
  Value value;

  std::string_view name() const { return key.raw(); }
};

/// Rows in a form of their own, such as delimited lines or Arrow columns, which are converted only field
/// by field as they are read. Several threads may read one table at once.
class Table {
 public:
  /// An absent value if there is no such field.
  virtual Value field(uint32_t row, std::string_view name, Arena& arena) const = 0;
  virtual std::span<const Member> fields(uint32_t row, Arena& arena) const = 0;
  /// Roughly what one row takes as text.
  virtual size_t typical_row_bytes() const = 0;

 protected:
  ~Table() = default;
};

inline Value Value::object(std::span<const Member> members) {
  return at(Form::object, members.data(), members.size());
}

inline std::span<const Member> Value::members(Arena& arena) const {
  return form() == Form::object ? std::span(pointer<Member>(), count()) : indirect_members(arena);
}

inline Value Value::get(std::string_view key, Arena& arena) const {
  if (form() > Form::parsed_object) [[unlikely]]
    return indirect_get(key, arena);
  const auto* first = pointer<Member>();
  for (const Member* member = first + count(); member != first;) {  // backwards: the last duplicate wins
    --member;
    if (same_bytes(member->name(), key)) return member->value;
  }
  return {};
}

// Rows that share a subtree can be on different threads, one of which may be setting `unique_keys_flag`.
inline Value Value::source() const {
  const Value& slot = pointer<Value>()[-1];
  Value copy;
  copy.word_ = slot.word_;
  copy.meta_ = __atomic_load_n(&slot.meta_, __ATOMIC_RELAXED);
  return copy;
}

inline std::optional<std::string_view> Value::compact_source() const {
  if (form() != Form::parsed_array && form() != Form::parsed_object) return std::nullopt;
  const Value text = source();
  return (text.meta_ & compact_flag) != 0 ? std::optional(text.raw()) : std::nullopt;
}

}  // namespace weir
