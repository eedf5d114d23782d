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

// Most numbers: no sign or exponent, and few enough digits that one division rounds correctly.
Value short_number(std::string_view text) {
  static constexpr std::array powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  if (text.size() > powers.size()) return {};
  int64_t digits = 0;
  size_t decimals = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] >= '0' && text[i] <= '9') {
      digits = (digits * 10) + (text[i] - '0');
    } else if (text[i] == '.') {
      decimals = text.size() - 1 - i;
    } else {
      return {};
    }
  }
  return decimals == 0 ? Value::integer(digits) : Value::real(static_cast<double>(digits) / powers[decimals]);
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
