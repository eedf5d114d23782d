#include "record/keep.hpp"

#include "base/error.hpp"
#include "record/edited_container.hpp"
#include "record/limits.hpp"

namespace weir {

using Form = Value::Form;

namespace {

[[noreturn]] void refuse_size() {
  throw LimitExceeded(
      fmt::format("yields more than the limit of {} MiB for one record", max_record_bytes >> 20));
}

void check_depth(unsigned depth) {
  if (depth >= max_nesting)
    throw LimitExceeded(fmt::format("nests deeper than the limit of {}", max_nesting));
}

Value constant_at(Value value, Arena& arena, unsigned depth) {
  if (value.is(Kind::array)) {
    check_depth(depth);
    const std::span<Value> elements = arena.copy(value.elements(arena));
    for (Value& element : elements) element = constant_at(element, arena, depth + 1);
    return Value::array(elements);
  }
  if (value.is(Kind::object)) {
    check_depth(depth);
    const std::span<Member> members = arena.copy(value.members(arena));
    for (auto& [key, member] : members) {
      key = constant_at(key, arena, depth);
      member = constant_at(member, arena, depth + 1);
    }
    constexpr size_t worth_an_index = 16;
    const Value object = Value::object(members);
    return members.size() < worth_an_index ? object : EditedContainer::sealed(object, arena);
  }
  switch (value.form()) {
    case Form::number_text:
      return Value::number_text(arena.copy(value.raw())).stable();
    case Form::plain_string:
      return Value::plain_string(arena.copy(value.raw())).stable();
    case Form::string:
    case Form::escaped_string:
      return Value::string(arena.copy(value.text(arena))).stable();
    case Form::bytes:
      return Value::bytes(arena.copy(value.raw())).stable();
    default:
      return value;
  }
}

}  // namespace

inline void Keeper::charge(size_t bytes) {
  bytes_ += bytes;
  if (bytes_ > max_record_bytes) [[unlikely]]
    refuse_size();
}

[[gnu::always_inline]] inline Value Keeper::keep_inline(Value value, unsigned depth) {
  constexpr size_t per_value = 8;
  if (value.kind() >= Kind::array) return keep_container(value, depth);
  charge(per_value + value.count());
  if (value.form() < Form::number_text || value.is_stable()) return value;
  const Value copy = Value::slice(value.form(), to_.copy(value.raw()));
  // A copy within the scratch arena must be copied again by whoever keeps it for longer.
  return &to_ == &scratch_ ? copy : copy.stable();
}

Value Keeper::keep(Value value) { return keep_inline(value, 0); }

Value Keeper::keep_container(Value value, unsigned depth) {
  if (value.form() == Form::parsed_array || value.form() == Form::parsed_object) {
    charge(value.source().count());
    return value;
  }
  if (value.form() == Form::table_row) {
    charge(value.table().typical_row_bytes());
    return value;
  }
  check_depth(depth);
  charge(sizeof(Value));
  if (value.is(Kind::array)) {
    const std::span<const Value> elements = value.elements(scratch_);
    auto* copy = to_.allocate<Value>(elements.size());
    for (size_t i = 0; i < elements.size(); ++i) copy[i] = keep_inline(elements[i], depth + 1);
    return Value::array({copy, elements.size()});
  }
  const std::span<const Member> members = value.members(scratch_);
  auto* copy = to_.allocate<Member>(members.size());
  for (size_t i = 0; i < members.size(); ++i) {
    copy[i] = {keep_inline(members[i].key, depth), keep_inline(members[i].value, depth + 1)};
  }
  return Value::object({copy, members.size()});
}

Value make_constant(Value value, Arena& arena) { return constant_at(value, arena, 0); }

}  // namespace weir
