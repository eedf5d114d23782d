#include "record/edit.hpp"

#include <algorithm>

#include "record/edited_container.hpp"

namespace weir {
namespace {

// Below this size a copy for each edit is cheaper than versions and an index.
constexpr size_t large_container = 32;

template <class T>
T* copy_with_room(std::span<const T> items, size_t capacity, Arena& arena) {
  T* copy = arena.allocate<T>(capacity);
  std::ranges::copy(items, copy);
  return copy;
}

size_t position_of(std::span<const Member> members, std::string_view name) {
  return std::ranges::find_if(members, [&](const Member& m) { return same_bytes(m.name(), name); }) -
         members.begin();
}

// The first edit of a parsed object is often the only one, and would not repay an index.
bool repays_an_index(Value object, size_t size) {
  return size >= large_container && object.form() == Value::Form::object;
}

}  // namespace

Value with_element(Value array, size_t index, Value element, Arena& arena) {
  if (array.size(arena) >= large_container) return EditedContainer::set_element(array, index, element, arena);
  const std::span<Value> copy = arena.copy(array.elements(arena));
  copy[index] = element;
  return Value::array(copy);
}

Value with_elements_appended(Value array, std::span<const Value> elements, Arena& arena) {
  const size_t size = array.size(arena);
  if (size >= large_container) return EditedContainer::append(array, elements, arena);
  Value* copy = copy_with_room(array.elements(arena), size + elements.size(), arena);
  std::ranges::copy(elements, copy + size);
  return Value::array({copy, size + elements.size()});
}

Value with_member(Value object, Value key, Value value, Arena& arena) {
  key = as_key(key, arena);
  if (object.form() == Value::Form::edited_object)
    return EditedContainer::set_member(object, key, value, arena);
  const std::span<const Member> members = object.members(arena);
  if (repays_an_index(object, members.size())) return EditedContainer::set_member(object, key, value, arena);
  const size_t position = position_of(members, key.raw());
  const size_t size = std::max(members.size(), position + 1);
  Member* copy = copy_with_room(members, size, arena);
  copy[position] = {key, value};
  return Value::object({copy, size});
}

Value without_member(Value object, std::string_view key, Arena& arena) {
  if (object.form() == Value::Form::edited_object) return EditedContainer::remove_member(object, key, arena);
  const std::span<const Member> members = object.members(arena);
  if (repays_an_index(object, members.size())) return EditedContainer::remove_member(object, key, arena);
  const size_t position = position_of(members, key);
  if (position == members.size()) return object;
  Member* copy = copy_with_room(members.first(position), members.size() - 1, arena);
  std::ranges::copy(members.subspan(position + 1), copy + position);
  return Value::object({copy, members.size() - 1});
}

void ArrayBuilder::grow() {
  capacity_ = std::max<size_t>(8, 2 * capacity_);
  elements_ = copy_with_room<Value>({elements_, size_}, capacity_, arena_);
}

ObjectBuilder::ObjectBuilder(Arena& arena, size_t expected)
    : arena_(arena),
      capacity_(std::min(expected, large_container)),
      members_(arena.allocate<Member>(capacity_)) {}

void ObjectBuilder::set(Value key, Value value) {
  key = as_key(key, arena_);
  if (size_ == large_container) {
    large_ = EditedContainer::set_member(finish(), key, value, arena_);
    return;
  }
  const size_t position = position_of({members_, size_}, key.raw());
  if (position == capacity_) {
    capacity_ = std::min(large_container, 2 * capacity_ + 4);
    members_ = copy_with_room<Member>({members_, size_}, capacity_, arena_);
  }
  members_[position] = {key, value};
  size_ = std::max(size_, position + 1);
}

}  // namespace weir
