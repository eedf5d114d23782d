#include <algorithm>
#include <array>

#include "jq/access.hpp"
#include "jq/builtins/builtin.hpp"
#include "jq/nodes/nodes.hpp"
#include "record/edit.hpp"

namespace weir::jq {
namespace {

class GetPath final : public Node {
 public:
  explicit GetPath(const Nodes& arguments) : Node(arguments[0]->many()), path_(*arguments[0]) {}

  bool each(Run& run, Value input, Env env, Emit<Value> emit) const override {
    return for_each(path_, run, input, env,
                    [&](Value path) { return pass(get_path(run, input, path), emit); });
  }
  bool each_place(Run& run, Place input, Env env, Emit<Place> emit) const override {
    return path_.each(run, input.value, env, [&](Value path) {
      const Value value = get_path(run, input.value, path);
      if (is_raised(value)) return false;
      const Trail* trail = input.trail;
      if (has_path(input)) {
        for (const Value key : path.elements(run.arena))
          trail = run.arena.make(Trail{trail, key, value, trail->length + 1});
      }
      return emit({value, trail});
    });
  }

 private:
  const Node& path_;
};

Value set_path(Run& run, Value input, Value path, Value value) {
  JQ_TRY(checked_path(run, path));
  return edit_path(run, input, path.elements(run.arena), [&](Value) { return value; });
}

bool paths_of(Run& run, Value input, Env env, const Nodes& arguments, Emit<Value> emit) {
  return each_path(*arguments[0], run, input, env, emit);
}

Value delete_places(Run& run, Value input, Env env, const Nodes& arguments) {
  ArrayBuilder paths(run.arena);
  const bool ended = each_path(*arguments[0], run, input, env, [&](Value path) {
    paths.add(path);
    return true;
  });
  return ended ? delete_paths(run, input, paths.finish()) : raised;
}

// Fields can be deleted one after another if neither path leads through the other.
bool are_separate_fields(std::span<const Node* const> branches) {
  const auto same = [](Value a, Value b) { return a.raw() == b.raw(); };
  constexpr size_t most_compared = 64;
  if (branches.empty() || branches.size() > most_compared) return false;
  for (size_t i = 0; i < branches.size(); ++i) {
    const std::span<const Value> keys = constant_path(*branches[i]);
    if (keys.empty() || !std::ranges::all_of(keys, [](Value key) { return key.is(Kind::string); }))
      return false;
    for (const Node* earlier : branches.first(i)) {
      const std::span<const Value> others = constant_path(*earlier);
      const auto [mine, theirs] = std::ranges::mismatch(keys, others, same);
      if (mine == keys.end() || theirs == others.end()) return false;
    }
  }
  return true;
}

const Node* make_deletion(Graph& graph, const Nodes& arguments) {
  std::span<const Node* const> places = comma_branches(*arguments[0]);
  if (arguments[0]->editable()) {
    places = arguments;
  } else if (!are_separate_fields(places)) {
    return make_builtin(graph, {.implementation = delete_places}, arguments);
  }
  const Node* result = make_identity(graph);
  for (const Node* place : places)
    result = make_pipe(graph, result, make_assignment(graph, "|=", place, make_comma(graph, {})));
  return result;
}

bool stream(Run& run, Place place, Emit<Value> emit) {
  run.descend();
  const auto event = [&](Place at, size_t size) {
    const std::array both{path_of(run, at), at.value};
    return emit(Value::array(run.arena.copy(std::span(both).first(size))));
  };
  size_t left = place.value.kind() < Kind::array ? 0 : place.value.size(run.arena);
  if (left == 0) return event(place, 2);
  return each_child(run, place,
                    [&](Place child) { return stream(run, child, emit) && (--left > 0 || event(child, 1)); });
}

bool to_stream(Run& run, Value input, Env, const Nodes&, Emit<Value> emit) {
  const Trail root{nullptr, {}, input, 0};
  return stream(run, {input, &root}, emit);
}

constexpr auto builtins = std::to_array<Builtin>({
    {"path(f)", "The path, as an array of keys, of each place that f reaches.", paths_of},
    {"paths", "The path of every value within the input.", "path(.[]? | ..)"},
    {"paths(condition)", "The path of every value within the input that meets the condition.",
     "path(.. | select(condition)) | select(length > 0)"},
    {"leaf_paths", "The path of every value within the input that is not a container, null or false.",
     "paths(scalars)"},
    {"getpath($path)", "The value at the path, or null.", maker<GetPath>},
    {"setpath($path; $value)", "The input with the value at the path.", set_path},
    {"delpaths($paths)", "The input without the values at the paths.", delete_paths},
    {"del(f)", "The input without the places that f reaches.", make_deletion},
    {"pick(f)", "Only the places that f reaches.",
     ". as $whole | reduce path(f) as $path (null; setpath($path; $whole | getpath($path)))"},
    {"tostream", "A [path, leaf] for each leaf, and a [path] where each container ends.", to_stream},
    {"fromstream(events)", "The values that a stream of events makes up.",
     "foreach events as $event ([null, false]; (if .[1] then null else .[0] end) as $value"
     " | if ($event | length) == 2 then [($value | setpath($event[0]; $event[1])), ($event[0] | length) == 0]"
     " else [$value, ($event[0] | length) == 1] end; select(.[1])[0])"},
    {"truncate_stream(events)", "The events without the first keys of their paths; the input says how many.",
     ". as $depth | null | events | select((.[0] | length) > $depth) | .[0] |= .[$depth:]"},
});

}  // namespace

Family path_builtins() { return {"Paths and streams", builtins}; }

}  // namespace weir::jq
