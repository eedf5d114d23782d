#include <algorithm>
#include <array>

#include "jq/access.hpp"
#include "jq/builtins/builtin.hpp"
#include "jq/compare.hpp"
#include "jq/nodes/nodes.hpp"
#include "jq/unicode.hpp"
#include "record/edit.hpp"

namespace weir::jq {
namespace {

template <bool in_order>
Value keys(Run& run, Value input) {
  if (input.kind() < Kind::array) return run.refuse(input, "has no keys");
  const size_t size = input.size(run.arena);
  const std::span result(run.arena.allocate<Value>(size), size);
  if (input.is(Kind::array)) {
    for (size_t i = 0; i < size; ++i) result[i] = number_of(i);
    return Value::array(result);
  }
  std::ranges::transform(input.members(run.arena), result.begin(), &Member::key);
  if (in_order) std::ranges::sort(result, {}, &Value::raw);
  run.step(size);
  return Value::array(result);
}

Value has(Run& run, Value input, Value key) {
  if (input.is(Kind::null)) return Value::boolean(false);
  if (input.is(Kind::object) && key.is(Kind::string))
    return Value::boolean(run.member(input, run.text(key)).present());
  if (!input.is(Kind::array) || !key.is(Kind::number)) {
    return run.fail("Cannot check whether {} has a {} key", kind_name(input.kind()), kind_name(key.kind()));
  }
  return Value::boolean(key.as_double() > -1 && key.as_double() < static_cast<double>(input.size(run.arena)));
}

bool holds(Run& run, Value whole, Value part) {
  run.descend();
  if (whole.kind() != part.kind()) return false;
  if (whole.is(Kind::object)) {
    return std::ranges::all_of(part.members(run.arena), [&](const Member& member) {
      return holds(run, run.member(whole, member.name()), member.value);
    });
  }
  if (whole.is(Kind::array)) {
    return std::ranges::all_of(part.elements(run.arena), [&](Value wanted) {
      return std::ranges::any_of(whole.elements(run.arena),
                                 [&](Value element) { return holds(run, element, wanted); });
    });
  }
  if (!whole.is(Kind::string)) return equal(run, whole, part);
  run.scan(whole.raw().size());
  return find_text(run.text(whole), run.text(part)) != std::string_view::npos;
}

Value contains(Run& run, Value input, Value part) {
  if (input.kind() != part.kind() || input.truthy() != part.truthy()) {
    return run.refuse(input, part, "cannot have their containment checked");
  }
  return Value::boolean(holds(run, input, part));
}

Value to_entries(Run& run, Value input) {
  if (input.kind() < Kind::array) return run.refuse(input, "has no keys");
  const size_t size = input.size(run.arena);
  const std::span entries(run.arena.allocate<Value>(size), size);
  const std::span pairs(run.arena.allocate<Member>(2 * size), 2 * size);
  const std::span<const Member> members =
      input.is(Kind::object) ? input.members(run.arena) : std::span<const Member>();
  for (size_t i = 0; i < size; ++i) {
    const Member entry = members.empty() ? Member{number_of(i), input.element(i, run.arena)} : members[i];
    pairs[2 * i] = {Value::plain_string("key").stable(), entry.key};
    pairs[(2 * i) + 1] = {Value::plain_string("value").stable(), entry.value};
    entries[i] = Value::object(pairs.subspan(2 * i, 2));
  }
  return Value::array(entries);
}

Value entry_key(Run& run, Value entry) {
  if (entry.is(Kind::null)) return refuse_key(run, entry);
  if (!entry.is(Kind::object)) return index(run, entry, Value::string("key"));
  Value key;
  for (const std::string_view name : {"key", "Key", "name", "Name"}) {
    key = entry.get(name, run.arena);
    if (key.truthy()) break;
  }
  return key.is(Kind::string) ? key : refuse_key(run, or_null(key));
}

Value from_entries(Run& run, Value input) {
  if (input.kind() < Kind::array) return refuse_iteration(run, input);
  ObjectBuilder object(run.arena, input.size(run.arena));
  const bool ended = each_child(run, input, [&](Value entry) {
    const Value key = entry_key(run, entry);
    if (is_raised(key)) return false;
    const Value value = entry.get("value", run.arena);
    object.set(key, value.present() ? value : or_null(entry.get("Value", run.arena)));
    return true;
  });
  return ended ? object.finish() : raised;
}

// An array takes every output for each element, and an object the first for each value.
Value walk_children(Run& run, Value input, Env env, const Node& filter) {
  run.descend();
  if (input.is(Kind::object)) {
    const Value edited = edit_children(run, input, [&](Value child) {
      return first_output(filter, run, JQ_TRY(walk_children(run, child, env, filter)), env);
    });
    return edited.form() == Form::absent ? input : edited;
  }
  if (!input.is(Kind::array)) return input;
  ArrayBuilder result(run.arena, input.size(run.arena));
  const auto keep = [&](Value output) {
    result.add(output);
    return true;
  };
  for (const Value element : input.elements(run.arena)) {
    if (!for_each(filter, run, JQ_TRY(walk_children(run, element, env, filter)), env, keep)) return raised;
  }
  return result.finish();
}

const Node* make_walk(Graph& graph, const Nodes& arguments) {
  const auto children = [](Run& run, Value input, Env env, const Nodes& filter) {
    return walk_children(run, input, env, *filter[0]);
  };
  return make_pipe(graph, make_builtin(graph, {.implementation = children}, arguments), arguments[0]);
}

constexpr auto builtins = std::to_array<Builtin>({
    {"keys", "An object's keys in order, or an array's positions.", keys<true>},
    {"keys_unsorted", "An object's keys as they stand.", keys<false>},
    {"has($key)", "Whether the input has the key or position.", has},
    {"in(container)", "Whether the container has the input as a key.", ". as $key | container | has($key)"},
    {"contains($part)", "Whether the part is found within the input, at every level.", contains},
    {"inside(whole)", "Whether the whole contains the input.", ". as $part | whole | contains($part)"},
    {"map_values(f)", "Replaces each value by the first output for it.", ".[] |= f"},
    {"to_entries", "An array of {key, value}.", to_entries},
    {"from_entries", "An object from an array of {key, value}.", from_entries},
    {"with_entries(f)", "Maps an object's {key, value} entries.", "to_entries | map(f) | from_entries"},
    {"walk(f)", "Applies f to every value, the innermost first.", make_walk},
    {"INDEX(key)", "An object of the elements by their keys.", "INDEX(.[]; key)"},
    {"INDEX(rows; key)", "An object of the outputs by their keys.",
     "reduce rows as $row ({}; .[$row | key | tostring] = $row)"},
    {"JOIN($index; key)", "An array that pairs each element with what the index holds for its key.",
     "[JOIN($index; .[]; key)]"},
    {"JOIN($index; rows; key)", "Pairs each output with what the index holds for its key.",
     "rows | [., $index[key]]"},
    {"JOIN($index; rows; key; f)", "The same, with f applied to each pair.", "JOIN($index; rows; key) | f"},
});

}  // namespace

Family object_builtins() { return {"Objects", builtins}; }

}  // namespace weir::jq
