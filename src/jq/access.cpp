#include "jq/access.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "jq/arithmetic.hpp"
#include "jq/compare.hpp"
#include "jq/unicode.hpp"
#include "record/edit.hpp"
#include "record/edited_container.hpp"

namespace weir::jq {
namespace {

struct Range {
  size_t begin;
  size_t end;
};

bool is_nan(Value number) { return number.form() == Form::real && std::isnan(number.as_double()); }

// Counts a negative index from the end; it can still be negative.
int64_t position_in(size_t size, Value number) {
  const int64_t position = truncated(number);
  return position < 0 ? position + static_cast<int64_t>(size) : position;
}

std::optional<Range> slice_range(Run& run, size_t count, Value from, Value to) {
  const auto size = static_cast<double>(count);
  const auto usable = [](Value bound) { return bound.is(Kind::null) || bound.is(Kind::number); };
  if (!usable(from) || !usable(to)) {
    run.fail("Array/string slice indices must be integers");
    return std::nullopt;
  }
  const auto position = [&](Value bound, double otherwise) {
    if (bound.is(Kind::null) || is_nan(bound)) return otherwise;
    const double number = bound.as_double();
    return std::clamp(number < 0 ? number + size : number, 0.0, size);
  };
  const auto begin = static_cast<size_t>(position(from, 0));
  return Range{begin, std::max(begin, static_cast<size_t>(std::ceil(position(to, size))))};
}

std::optional<Range> slice_range(Run& run, size_t count, Value key) {
  return slice_range(run, count, key.get("start", run.arena), key.get("end", run.arena));
}

Value with_position(Run& run, Value array, Value number, Value value) {
  constexpr int64_t largest_index = INT32_MAX >> 2;
  if (is_nan(number)) return run.fail("Cannot set array element at NaN index");
  const size_t size = array.size(run.arena);
  const int64_t signed_position = position_in(size, number);
  if (signed_position < 0) return run.fail("Out of bounds negative array index");
  if (signed_position > largest_index) return run.fail("Array index too large");
  const auto position = static_cast<size_t>(signed_position);
  if (position < size) {
    return edits_in_place(run, array) ? EditedContainer::set_element(array, position, value, run.arena)
                                      : with_element(array, position, value, run.arena);
  }
  const std::span added(run.arena.allocate<Value>(position - size + 1), position - size + 1);
  std::ranges::fill(added, Value::null());
  added.back() = value;
  return with_elements_appended(array, added, run.arena);
}

Value with_slice(Run& run, Value array, Value key, Value replacement) {
  const std::span<const Value> elements = array.elements(run.arena);
  const std::optional<Range> range = slice_range(run, elements.size(), key);
  if (!range) return raised;
  if (!replacement.is(Kind::array)) return run.fail("A slice of an array can only be assigned another array");
  const Value head = JQ_TRY(add(run, Value::array(elements.first(range->begin)), replacement));
  return with_elements_appended(head, elements.subspan(range->end), run.arena);
}

Value with_key(Run& run, Value container, Value key, Value value) {
  if (container.is(Kind::null)) container = key.is(Kind::string) ? Value::object({}) : Value::array({});
  if (container.is(Kind::object)) return with_field(run, container, key, value);
  if (container.is(Kind::string)) return run.fail("Cannot update string slices");
  if (key.is(Kind::number)) return with_position(run, container, key, value);
  if (key.is(Kind::object)) return with_slice(run, container, key, value);
  return run.fail("Cannot update field at {} index of array", kind_name(key.kind()));
}

Value without_positions(Run& run, Value array, std::span<const Value> keys) {
  const std::span<Value> elements = run.arena.copy(array.elements(run.arena));
  for (const Value key : keys) {
    if (key.is(Kind::number)) {
      const size_t position = truncated(key) + (key.as_double() < 0 ? elements.size() : 0);
      if (position < elements.size() && !is_nan(key)) elements[position] = nothing;
      continue;
    }
    if (!key.is(Kind::object)) return run.fail("Cannot delete {} element of array", kind_name(key.kind()));
    const std::optional<Range> range = slice_range(run, elements.size(), key);
    if (!range) return raised;
    run.scan(range->end - range->begin);
    std::ranges::fill(elements.subspan(range->begin, range->end - range->begin), nothing);
  }
  return Value::array({elements.begin(), std::ranges::remove_if(elements, is_signal).begin()});
}

// `keys` are sorted.
Value without_keys(Run& run, Value container, std::span<const Value> keys) {
  if (keys.empty() || container.is(Kind::null)) return container;
  if (container.is(Kind::array)) return without_positions(run, container, keys);
  if (!container.is(Kind::object))
    return run.fail("Cannot delete fields from {}", kind_name(container.kind()));
  for (const Value key : keys) {
    if (!key.is(Kind::string)) return run.fail("Cannot delete {} field of object", kind_name(key.kind()));
  }
  if (keys.size() == 1) return without_member(container, run.text(keys[0]), run.arena);
  const std::span<Member> members = run.arena.copy(container.members(run.arena));
  const auto deleted = [&](const Member& member) {
    return std::ranges::binary_search(keys, member.name(), {}, [&](Value key) { return run.text(key); });
  };
  return Value::object({members.begin(), std::ranges::remove_if(members, deleted).begin()});
}

// `paths` are sorted, are longer than `depth`, and agree before it.
Value delete_sorted(Run& run, Value container, std::span<const Value> paths, size_t depth) {
  run.descend();
  ArrayBuilder whole(run.arena, paths.size());
  while (!paths.empty()) {
    const Value key = paths[0].element(depth, run.arena);
    size_t count = 1;
    while (count < paths.size() && equal(run, paths[count].element(depth, run.arena), key)) ++count;
    if (paths[0].size(run.arena) == depth + 1) {
      whole.add(key);
    } else if (const Value child = JQ_TRY(index(run, container, key)); !child.is(Kind::null)) {
      const Value rest = JQ_TRY(delete_sorted(run, child, paths.first(count), depth + 1));
      container = JQ_TRY(with_key(run, container, key, rest));
    }
    paths = paths.subspan(count);
  }
  return without_keys(run, container, whole.elements());
}

// Keeps the items for which `change` does not give `nothing`.
template <class Item>
Value edit_items(Run& run, std::span<const Item> items, Change change, auto value_in, auto finish) {
  auto* edited = run.arena.allocate<Item>(items.size());
  size_t size = 0;
  bool touched = false;
  for (Item item : items) {
    run.step();
    const Value changed = change(value_in(item));
    if (is_raised(changed)) return raised;
    if (changed.present()) value_in(item) = changed;
    touched |= changed.form() != Form::absent;
    if (!is_signal(changed)) edited[size++] = item;
  }
  return touched ? finish({edited, size}) : untouched;
}

}  // namespace

bool edits_in_place(Run& run, Value container) {
  constexpr size_t heavy_run_bytes = size_t{32} << 20;
  constexpr size_t most_copied = 3;
  if (container.form() == Form::edited_array || container.form() == Form::edited_object) return true;
  const bool built = container.form() == Form::array || container.form() == Form::object;
  return run.arena.size() > heavy_run_bytes && built && container.size(run.arena) > most_copied;
}

Value with_field(Run& run, Value object, Value key, Value value) {
  if (!edits_in_place(run, object)) return with_member(object, key, value, run.arena);
  return EditedContainer::set_member(object, as_key(key, run.arena), value, run.arena);
}

Value index(Run& run, Value container, Value key) {
  if (container.is(Kind::object) && key.is(Kind::string))
    return or_null(run.member(container, run.text(key)));
  if (container.is(Kind::array) && key.is(Kind::number)) {
    const size_t size = container.size(run.arena);
    const auto position = static_cast<size_t>(position_in(size, key));
    return position < size && !is_nan(key) ? container.element(position, run.arena) : Value::null();
  }
  if (container.is(Kind::null) && (key.is(Kind::string) || key.is(Kind::number) || key.is(Kind::object))) {
    return container;
  }
  if (container.is(Kind::array) && key.is(Kind::array)) return indices_in_array(run, container, key);
  if (key.is(Kind::object) && (container.is(Kind::array) || container.is(Kind::string))) {
    return slice(run, container, key.get("start", run.arena), key.get("end", run.arena));
  }
  return run.fail("Cannot index {} with {}", kind_name(container.kind()), run.describe(key));
}

Value slice(Run& run, Value container, Value from, Value to) {
  if (container.is(Kind::array)) {
    const std::span<const Value> elements = container.elements(run.arena);
    const std::optional<Range> range = slice_range(run, elements.size(), from, to);
    return range ? Value::array(elements.subspan(range->begin, range->end - range->begin)) : raised;
  }
  if (!container.is(Kind::string)) return index(run, container, slice_key(run, from, to));
  const std::string_view text = run.text(container);
  const auto from_end = [](Value bound) { return bound.is(Kind::number) && bound.as_double() < 0; };
  const bool counted = from_end(from) || from_end(to);
  const std::optional<Range> range =
      slice_range(run, counted ? count_code_points(text) : text.size(), from, to);
  if (!range) return raised;
  run.scan(counted ? text.size() : range->begin);
  const std::string_view rest = text.substr(code_point_offset(text, range->begin));
  if (range->end == text.size()) return substring(container, rest);
  return substring(container, rest.substr(0, code_point_offset(rest, range->end - range->begin)));
}

Value slice_key(Run& run, Value from, Value to) {
  ObjectBuilder key(run.arena, 2);
  key.set("start", from);
  key.set("end", to);
  return key.finish();
}

Value indices_in_array(Run& run, Value array, Value part) {
  const std::span<const Value> elements = array.elements(run.arena);
  const std::span<const Value> wanted = part.elements(run.arena);
  const auto same = [&](Value a, Value b) {
    run.step();
    return equal(run, a, b);
  };
  ArrayBuilder found(run.arena);
  for (size_t i = 0; !wanted.empty() && i + wanted.size() <= elements.size(); ++i) {
    if (std::ranges::equal(elements.subspan(i, wanted.size()), wanted, same)) found.add(number_of(i));
  }
  return found.finish();
}

Value refuse_iteration(Run& run, Value value) {
  return run.fail("Cannot iterate over {}", run.describe(value));
}

Value refuse_key(Run& run, Value key) { return run.fail("Cannot use {} as object key", run.describe(key)); }

Value edit_at(Run& run, Value container, Value key, Change change) {
  const Value changed = change(JQ_TRY(index(run, container, key)));
  if (changed.present()) return with_key(run, container, key, changed);
  if (!is_nothing(changed)) return changed;
  return container.is(Kind::null) ? untouched : without_keys(run, container, {&key, 1});
}

Value edit_children(Run& run, Value container, Change change) {
  if (container.is(Kind::array)) {
    return edit_items(run, container.elements(run.arena), change, std::identity(), Value::array);
  }
  return edit_items(run, container.members(run.arena), change, std::mem_fn(&Member::value), Value::object);
}

Value edit_path(Run& run, Value root, std::span<const Value> path, Change change) {
  if (path.empty()) return change(root);
  run.descend();
  return edit_at(run, root, path[0],
                 [&](Value child) { return edit_path(run, child, path.subspan(1), change); });
}

Value checked_path(Run& run, Value path) {
  constexpr size_t longest_path = 10'000;
  if (!path.is(Kind::array)) return run.fail("Path must be specified as an array");
  run.step(path.size(run.arena));
  return path.size(run.arena) > longest_path ? run.fail("Path too deep") : path;
}

Value get_path(Run& run, Value root, Value path) {
  for (const Value key : JQ_TRY(checked_path(run, path)).elements(run.arena))
    root = JQ_TRY(index(run, root, key));
  return root;
}

Value delete_paths(Run& run, Value root, Value paths) {
  if (!paths.is(Kind::array)) return run.fail("Paths must be specified as an array");
  const std::span<const Value> given = paths.elements(run.arena);
  const std::span<const Value> sorted = sort_by_keys(run, given, given).values;
  for (const Value path : sorted) {
    if (!path.is(Kind::array))
      return run.fail("Path must be specified as array, not {}", kind_name(path.kind()));
    JQ_TRY(checked_path(run, path));
  }
  if (!sorted.empty() && sorted[0].size(run.arena) == 0) return Value::null();
  return delete_sorted(run, root, sorted, 0);
}

Value path_of(Run& run, Place place) {
  if (!has_path(place)) return run.fail("Invalid path expression with result {}", run.excerpt(place.value));
  auto* keys = run.arena.allocate<Value>(place.trail->length);
  for (const Trail* trail = place.trail; trail->length > 0; trail = trail->before)
    keys[trail->length - 1] = trail->key;
  return Value::array({keys, place.trail->length});
}

bool each_path(const Node& expression, Run& run, Value input, Env env, Emit<Value> emit) {
  const Trail root{nullptr, {}, input, 0};
  return for_each(expression, run, Place{input, &root}, env,
                  [&](Place place) { return pass(path_of(run, place), emit); });
}

}  // namespace weir::jq
