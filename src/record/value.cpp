#include "record/value.hpp"

#include <fast_float/fast_float.h>

#include <array>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "record/edit.hpp"
#include "record/edited_container.hpp"
#include "record/json_string.hpp"

namespace weir {
namespace {

// Cheap, and wrong only in saying "maybe".
bool may_repeat_a_key(std::span<const Member> members) {
  constexpr size_t most_compared_in_pairs = 24;
  if (members.size() > most_compared_in_pairs) return true;
  for (size_t i = 1; i < members.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (same_bytes(members[i].name(), members[j].name())) return true;
    }
  }
  return false;
}

// One to eight bytes, the last in the highest place, and zeros below the first.
[[gnu::always_inline]] inline uint64_t as_word(std::string_view text) {
  const size_t size = text.size();
  const auto byte = [&](size_t at) { return uint64_t{static_cast<uint8_t>(text[at])} << (8 * at); };
  const auto four = [&](size_t at) { return uint64_t{load_unaligned<uint32_t>(&text[at])} << (8 * at); };
  return (size >= 4 ? four(0) | four(size - 4) : byte(0) | byte(size / 2) | byte(size - 1))
         << (64 - (8 * size));
}

constexpr uint64_t each_byte = 0x0101'0101'0101'0101;

// A bit in each byte that holds a sign, a point or a letter.
uint64_t non_digits(uint64_t word) { return (word >> 5 | word >> 6) & ~(word >> 4) & each_byte; }

int64_t value_of_digits(uint64_t word) {
  return fast_float::parse_eight_digits_unrolled(word | ('0' * each_byte));
}

// Most numbers: up to 16 digits, or 7 with a point among them. A loop would mispredict at the end of each.
Value short_number(std::string_view text) {
  static constexpr std::array powers{1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1};
  if (text.size() > 16) return {};
  if (text.size() > 8) {
    const uint64_t high = as_word(text.substr(0, text.size() - 8));
    const auto low = load_unaligned<uint64_t>(text.end() - 8);
    if ((non_digits(high) | non_digits(low)) != 0) return {};
    return Value::integer((value_of_digits(high) * 100'000'000) + value_of_digits(low));
  }
  const uint64_t word = as_word(text);
  const uint64_t other = non_digits(word);
  if (other == 0) return Value::integer(value_of_digits(word));
  if ((word & (other * 0xff)) != other * '.') return {};
  const uint64_t whole = word & (other - 1);
  const uint64_t fraction = word & -(other << 8);
  const auto digits = static_cast<double>(value_of_digits(whole << 8 | fraction));
  return Value::real(digits / powers[std::countr_zero(other) / 8]);  // one division rounds correctly
}

}  // namespace

std::string_view kind_name(Kind kind) {
  static constexpr std::array names{"nothing", "null", "boolean", "number", "string", "array", "object"};
  return names.at(static_cast<size_t>(kind));
}

Value Value::string_or_bytes(std::string_view content) {
  return is_utf8(content) ? string(content) : bytes(content);
}

Value Value::parse_number() const {
  const char* begin = pointer<char>();
  const char* end = begin + count();
  if (const Value number = short_number(raw()); number.present()) return number;
  int64_t whole = 0;
  const auto [stop, error] = fast_float::from_chars(begin, end, whole);
  const bool negative_zero = whole == 0 && *begin == '-';
  if (stop == end && error == std::errc{} && !negative_zero) return integer(whole);
  double number = 0;  // out of range gives an infinity or zero, as in jq
  fast_float::from_chars(begin, end, number);
  return real(number);
}

std::string_view Value::decode(Arena& arena) const {
  return form() == Form::bytes ? arena.copy(base64_encode(raw())) : unescape_json(raw(), arena);
}

size_t Value::size(Arena& arena) const {
  if (form() == Form::edited_object) return EditedContainer::member_count(*this);
  return form() == Form::parsed_object || form() == Form::table_row ? members(arena).size() : count();
}

std::span<const Value> Value::edited_elements(Arena& arena) const {
  return {EditedContainer::lend_slots(*this, arena), count()};
}

Value Value::edited_element(size_t index, Arena& arena) const {
  return EditedContainer::element(*this, index, arena);
}

std::span<const Member> Value::indirect_members(Arena& arena) const {
  if (form() == Form::table_row) return table().fields(row(), arena);
  if (form() == Form::edited_object) return EditedContainer::members(*this, arena);
  const std::span parsed(pointer<Member>(), count());
  if ((source().meta_ & unique_keys_flag) != 0) return parsed;
  if (may_repeat_a_key(parsed)) {
    ObjectBuilder unique(arena, parsed.size());
    for (const Member& member : parsed) unique.set(member.key, member.value);
    if (unique.size() != parsed.size()) return unique.finish().members(arena);
  }
  __atomic_store_n(const_cast<uint64_t*>(&pointer<Value>()[-1].meta_), source().meta_ | unique_keys_flag,
                   __ATOMIC_RELAXED);
  return parsed;
}

Value Value::indirect_get(std::string_view key, Arena& arena) const {
  return form() == Form::table_row ? table().field(row(), key, arena)
                                   : EditedContainer::get(*this, key, arena);
}

}  // namespace weir
