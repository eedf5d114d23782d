#pragma once

#include <span>
#include <string_view>

#include "record/value.hpp"

// Building arrays and objects, and making changed versions of them. The original stays as it was. A run of
// edits to a large container, as in a `reduce`, takes constant time for each; see edited_container.hpp.

namespace weir {

/// `index` must be below the array's size.
Value with_element(Value array, size_t index, Value element, Arena& arena);
Value with_elements_appended(Value array, std::span<const Value> elements, Arena& arena);

/// Replaces the member in its place, or adds it at the end. `key` is a string in any form.
Value with_member(Value object, Value key, Value value, Arena& arena);
Value without_member(Value object, std::string_view key, Arena& arena);

/// A string in a form that can be a member's key.
inline Value as_key(Value string, Arena& arena) {
  return string.form() <= Value::Form::plain_string ? string : Value::string(string.text(arena));
}

class ArrayBuilder {
 public:
  explicit ArrayBuilder(Arena& arena, size_t expected = 8)
      : arena_(arena), elements_(arena.allocate<Value>(expected)), capacity_(expected) {}

  void add(Value element) {
    if (size_ == capacity_) [[unlikely]]
      grow();
    elements_[size_++] = element;
  }
  std::span<Value> elements() { return {elements_, size_}; }
  Value finish() const { return Value::array({elements_, size_}); }

 private:
  void grow();

  Arena& arena_;
  Value* elements_;
  size_t size_ = 0;
  size_t capacity_;
};

/// For keys that may repeat: the last value wins. Where they cannot, use `Value::object`.
class ObjectBuilder {
 public:
  explicit ObjectBuilder(Arena& arena, size_t expected = 8);

  /// `key` is a string in any form.
  void set(Value key, Value value);
  /// `name` is not copied.
  void set(std::string_view name, Value value) { set(Value::string(name), value); }
  size_t size() const { return large_.present() ? large_.size(arena_) : size_; }
  Value finish() const { return large_.present() ? large_ : Value::object({members_, size_}); }

 private:
  Arena& arena_;
  size_t capacity_;
  Member* members_;
  size_t size_ = 0;
  Value large_;  // takes over, with a hash index, once `members_` is too long to search
};

}  // namespace weir
