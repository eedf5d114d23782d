#pragma once

#include "record/value.hpp"

// Reading what a server or another program wrote, whose shape cannot be trusted.
namespace weir::connectors {

/// An absent value if there is no such member, or `object` is something else.
inline Value member_of(Value object, std::string_view name, Arena& arena) {
  return object.is(Kind::object) ? object.get(name, arena) : Value();
}

/// Empty unless the member is a string.
inline std::string_view text_in(Value object, std::string_view name, Arena& arena) {
  const Value member = member_of(object, name, arena);
  return member.is(Kind::string) ? member.text(arena) : "";
}

/// Zero unless the member is an integer.
inline int64_t integer_in(Value object, std::string_view name, Arena& arena) {
  const Value number = member_of(object, name, arena).parsed_number();
  return number.form() == Value::Form::integer ? number.as_integer() : 0;
}

/// None unless the member is an array.
inline std::span<const Value> elements_in(Value object, std::string_view name, Arena& arena) {
  const Value member = member_of(object, name, arena);
  return member.is(Kind::array) ? member.elements(arena) : std::span<const Value>();
}

}  // namespace weir::connectors
