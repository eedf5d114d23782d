#pragma once

#include <span>
#include <string_view>

#include "record/value.hpp"

namespace weir {

/// The forms `edited_array` and `edited_object`: large containers that are changed in place while every
/// older version keeps its meaning.
///
/// The newest version owns the slots. An append leaves older values seeing a shorter prefix of them. A
/// replacement turns the old version into a note of what the slot held, and reading such a version gives
/// it a copy with the notes played backwards. Slots that have been lent out as a span are never
/// overwritten. Objects also carry a hash index, and a removed member stays as a hole: an absent value.
///
/// Since reading can write, these values stay within one arena and one thread; `keep` flattens them.
class EditedContainer {
 public:
  /// These take a container in any form.
  static Value set_element(Value array, size_t index, Value element, Arena& arena);
  static Value append(Value array, std::span<const Value> elements, Arena& arena);
  static Value set_member(Value object, Value key, Value value, Arena& arena);
  static Value remove_member(Value object, std::string_view key, Arena& arena);
  /// An indexed copy that nothing will ever write to, and so any thread may read.
  static Value sealed(Value object, Arena& arena);

  /// These take an edited container.
  static const Value* lend_slots(Value container, Arena& arena);
  static std::span<const Member> members(Value object, Arena& arena);
  static size_t member_count(Value object);
  static Value element(Value array, size_t index, Arena& arena);
  static Value get(Value object, std::string_view key, Arena& arena);

 private:
  struct Store;
  struct Version;

  static Version& version_of(Value container);
  static Store& store_of(Value container, Arena& arena);
  static Value fresh_copy(Value container, size_t capacity, Arena& arena);
  static Value with_room(Value container, size_t extra, Arena& arena);
  static Value overwrite(Value container, size_t slot, Value value, Arena& arena);
};

}  // namespace weir
