#include "record/edited_container.hpp"

#include <algorithm>
#include <bit>
#include <functional>

namespace weir {

using Form = Value::Form;

namespace {

bool is_edited(Value container) {
  return container.form() == Form::edited_array || container.form() == Form::edited_object;
}

}  // namespace

// Sizes count elements or members, holes included; a member takes two slots.
struct EditedContainer::Store {
  Value* slots;
  size_t used;
  size_t capacity;
  std::span<uint32_t> index;  // open addressing; a member's position plus one, or 0 where free
  bool lent;

  static Store* make(const Value* from, size_t used, size_t capacity, bool object, Arena& arena) {
    const size_t width = object ? 2 : 1;
    Store* store = arena.make(Store{arena.allocate<Value>(capacity * width), used, capacity, {}, false});
    std::copy_n(from, used * width, store->slots);
    if (object) {
      const size_t buckets = std::bit_ceil(capacity + (capacity / 2) + 1);
      store->index = {arena.allocate<uint32_t>(buckets), buckets};
      std::ranges::fill(store->index, 0);
      for (size_t i = 0; i < used; ++i) store->bucket(from[2 * i].raw()) = i + 1;
    }
    return store;
  }

  uint32_t& bucket(std::string_view key) const {
    for (size_t at = std::hash<std::string_view>{}(key);; ++at) {
      uint32_t& entry = index[at & (index.size() - 1)];
      if (entry == 0 || same_bytes(slots[size_t{2} * (entry - 1)].raw(), key)) return entry;
    }
  }
};

struct EditedContainer::Version {
  Store* store;    // null once a newer version has taken it
  Version* newer;  // ... which differs from this one in one slot
  size_t slot;
  Value previous;
  size_t holes;
};

EditedContainer::Version& EditedContainer::version_of(Value container) {
  return *const_cast<Version*>(container.pointer<Version>());
}

EditedContainer::Store& EditedContainer::store_of(Value container, Arena& arena) {
  Version& version = version_of(container);
  if (version.store != nullptr) [[likely]]
    return *version.store;

  size_t steps = 0;
  const Version* newest = &version;
  for (; newest->store == nullptr; newest = newest->newer) ++steps;
  const Store& from = *newest->store;
  Store* store = Store::make(from.slots, from.used, from.capacity, container.is(Kind::object), arena);
  const auto** notes = arena.allocate<const Version*>(steps);
  size_t count = 0;
  for (const Version* note = &version; note != newest; note = note->newer) notes[count++] = note;
  while (count-- > 0) store->slots[notes[count]->slot] = notes[count]->previous;
  version.store = store;
  return *store;
}

Value EditedContainer::fresh_copy(Value container, size_t capacity, Arena& arena) {
  const bool object = container.is(Kind::object);
  const Form form = object ? Form::edited_object : Form::edited_array;
  const Value* slots = container.pointer<Value>();
  size_t size = container.count();
  size_t holes = 0;
  if (container.form() == form) {
    slots = store_of(container, arena).slots;
    holes = version_of(container).holes;
  } else if (object) {
    const std::span<const Member> members = container.members(arena);
    slots = reinterpret_cast<const Value*>(members.data());
    size = members.size();
  }
  return Value::at(
      form, arena.make(Version{.store = Store::make(slots, size, capacity, object, arena), .holes = holes}),
      size);
}

Value EditedContainer::with_room(Value container, size_t extra, Arena& arena) {
  const size_t size = is_edited(container) ? container.count() : container.size(arena);
  if (is_edited(container)) {
    const Store& store = store_of(container, arena);
    if (store.used == size && size + extra <= store.capacity) return container;
  }
  return fresh_copy(container, size + std::max(extra, size / 2), arena);
}

Value EditedContainer::overwrite(Value container, size_t slot, Value value, Arena& arena) {
  if (!is_edited(container) || store_of(container, arena).lent) {
    container = fresh_copy(container, container.count(), arena);
    version_of(container).store->slots[slot] = value;
    return container;
  }
  Version& old = version_of(container);
  Store* store = old.store;
  old = {nullptr, arena.make(Version{.store = store, .holes = old.holes}), slot, store->slots[slot],
         old.holes};
  store->slots[slot] = value;
  return Value::at(container.form(), old.newer, container.count());
}

Value EditedContainer::set_element(Value array, size_t index, Value element, Arena& arena) {
  return overwrite(array, index, element, arena);
}

Value EditedContainer::append(Value array, std::span<const Value> elements, Arena& arena) {
  if (elements.empty()) return array;
  array = with_room(array, elements.size(), arena);
  Store& store = *version_of(array).store;
  std::ranges::copy(elements, store.slots + store.used);
  store.used += elements.size();
  return Value::at(Form::edited_array, &version_of(array), store.used);
}

Value EditedContainer::set_member(Value object, Value key, Value value, Arena& arena) {
  if (object.form() != Form::edited_object) object = with_room(object, 1, arena);
  const size_t found = store_of(object, arena).bucket(key.raw());
  if (found != 0 && found <= object.count()) {
    const size_t slot = (2 * found) - 1;
    if (version_of(object).store->slots[slot].present()) return overwrite(object, slot, value, arena);
    object = Value::object(members(object, arena));  // the key goes to the end, and its hole must not stay
  }

  object = with_room(object, 1, arena);
  Store& store = *version_of(object).store;
  store.slots[2 * store.used] = key;
  store.slots[(2 * store.used) + 1] = value;
  store.bucket(key.raw()) = ++store.used;
  return Value::at(Form::edited_object, &version_of(object), store.used);
}

Value EditedContainer::remove_member(Value object, std::string_view key, Arena& arena) {
  if (object.form() != Form::edited_object) object = fresh_copy(object, object.size(arena), arena);
  if (!get(object, key, arena).present()) return object;
  object = overwrite(object, (size_t{2} * store_of(object, arena).bucket(key)) - 1, Value(), arena);
  ++version_of(object).holes;
  return object;
}

Value EditedContainer::sealed(Value object, Arena& arena) {
  const Value copy = fresh_copy(object, object.size(arena), arena);
  version_of(copy).store->lent = true;  // and it is full, so nothing is appended either
  return copy;
}

const Value* EditedContainer::lend_slots(Value container, Arena& arena) {
  Store& store = store_of(container, arena);
  if (!store.lent) store.lent = true;  // a sealed store is not written, even with the same value
  return store.slots;
}

std::span<const Member> EditedContainer::members(Value object, Arena& arena) {
  if (version_of(object).holes == 0)
    return {reinterpret_cast<const Member*>(lend_slots(object, arena)), object.count()};
  const std::span all(reinterpret_cast<const Member*>(store_of(object, arena).slots), object.count());
  auto* kept = arena.allocate<Member>(member_count(object));
  return {kept,
          std::ranges::copy_if(all, kept, [](const Member& member) { return member.value.present(); }).out};
}

size_t EditedContainer::member_count(Value object) { return object.count() - version_of(object).holes; }

Value EditedContainer::element(Value array, size_t index, Arena& arena) {
  return store_of(array, arena).slots[index];
}

Value EditedContainer::get(Value object, std::string_view key, Arena& arena) {
  const Store& store = store_of(object, arena);
  const size_t found = store.bucket(key);
  return found != 0 && found <= object.count() ? store.slots[(2 * found) - 1] : Value();
}

}  // namespace weir
