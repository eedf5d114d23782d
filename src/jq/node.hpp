#pragma once

#include <forward_list>
#include <memory>
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "jq/run.hpp"

namespace weir::jq {

class Node;

/// One variable, label or filter argument. Frames live on the stack of the node that binds them, and the
/// compiler knows how many hops away each one is.
struct Frame {
  const Frame* outer;
  Value value;
  const Node* filter = nullptr;
  const Frame* filter_frame = nullptr;
};
using Env = const Frame*;

/// The keys that lead from a path expression's input, last first. The root has no key.
struct Trail {
  const Trail* before;
  Value key;
  Value reached;
  size_t length;
};

/// A value inside a path expression. It has a path only if it is the one that its trail reached.
struct Place {
  Value value;
  const Trail* trail;
};

/// Takes each output, a `Value` or a `Place`. False means stop, and is handed back up through every caller.
template <class Item>
using Emit = const FunctionRef<bool(Item)>&;

/// Gives the new value for a place: `nothing` deletes it, and `untouched` leaves it.
using Change = const FunctionRef<Value(Value)>&;
inline constexpr Value untouched;

/// A compiled expression. One that has at most one output is called directly; only true generators pay
/// for continuations.
class Node {
 public:
  explicit Node(bool many) : many_(many) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node() = default;

  /// Whether it can have more than one output.
  bool many() const { return many_; }

  /// The output of a node that is not `many`, or a signal.
  virtual Value single(Run& run, Value input, Env env) const;
  /// False if something was raised or `emit` said stop. A node overrides this, `single`, or both.
  virtual bool each(Run& run, Value input, Env env, Emit<Value> emit) const;
  virtual bool each_place(Run& run, Place input, Env env, Emit<Place> emit) const;

  /// Whether it is a path expression whose places cannot overlap, and so has `edit`.
  virtual bool editable() const { return false; }
  /// The input with `change` applied at each place, without building any path. Returns as a `Change` does.
  virtual Value edit(Run& run, Value input, Env env, Change change) const;

  /// Its only output whatever the input, or an absent value.
  virtual Value constant() const { return {}; }

 private:
  bool many_;
};

using Nodes = std::vector<const Node*>;

bool any_many(std::span<const Node* const> nodes);

/// Hands on what `single` gave.
template <class F>
[[gnu::always_inline]] inline bool pass(Value result, F&& emit) {
  return is_signal(result) ? is_nothing(result) : emit(result);
}

template <class F>
[[gnu::always_inline]] inline bool for_each(const Node& node, Run& run, Value input, Env env, F&& emit) {
  run.descend();
  return node.many() ? node.each(run, input, env, emit) : pass(node.single(run, input, env), emit);
}

inline bool for_each(const Node& node, Run& run, Place input, Env env, Emit<Place> emit) {
  run.descend();
  return node.each_place(run, input, env, emit);
}

/// The first output of any node, or a signal.
inline Value first_output(const Node& node, Run& run, Value input, Env env) {
  return node.many() ? node.Node::single(run, input, env) : node.single(run, input, env);
}

inline Value value_of(Value item) { return item; }
inline Value value_of(Place item) { return item.value; }
/// A value that was not reached by a key.
inline Value beside(Value, Value value) { return value; }
inline Place beside(Place item, Value value) { return {value, item.trail}; }

/// Emits `child`, which `key` leads to from `parent`.
template <class F>
bool emit_child(Value, Value, Value child, F&& emit) {
  return emit(child);
}
template <class F>
bool emit_child(Place parent, Value key, Value child, F&& emit) {
  const Trail trail{parent.trail, key, child, parent.trail->length + 1};
  return emit(Place{child, &trail});
}

/// Whether a key may be added to the item's path.
inline bool has_path(Value) { return true; }
inline bool has_path(Place place) { return place.value.identical_to(place.trail->reached); }

/// Emits each element of an array or value of an object.
template <class Item, class F>
bool each_child(Run& run, Item parent, F&& emit) {
  const Value container = value_of(parent);
  if (container.is(Kind::object)) {
    for (const Member& member : container.members(run.arena)) {
      run.step();
      if (!emit_child(parent, member.key, member.value, emit)) return false;
    }
    return true;
  }
  const std::span<const Value> elements = container.elements(run.arena);
  for (size_t i = 0; i < elements.size(); ++i) {
    run.step();
    if (!emit_child(parent, number_of(i), elements[i], emit)) return false;
  }
  return true;
}

template <class Item>
auto noting_a_stop(Emit<Item> emit, bool& stopped) {
  return [&](Item item) {
    stopped = !emit(item);
    return !stopped;
  };
}

enum class Ending : uint8_t { finished, stopped, raised };

/// Tells what the generator raised itself from what came back up from `emit`.
template <class Item>
Ending watch(Emit<Item> emit, auto generate) {
  bool stopped = false;
  if (generate(noting_a_stop<Item>(emit, stopped))) return Ending::finished;
  return stopped ? Ending::stopped : Ending::raised;
}

/// For a node that does the same for values and places, in `template <class Item> bool walk(...)`.
template <class Self>
class PathNode : public Node {
 public:
  bool each(Run& run, Value input, Env env, Emit<Value> emit) const final {
    return static_cast<const Self&>(*this).walk(run, input, env, emit);
  }
  bool each_place(Run& run, Place input, Env env, Emit<Place> emit) const final {
    return static_cast<const Self&>(*this).walk(run, input, env, emit);
  }

 private:
  friend Self;
  explicit PathNode(bool many) : Node(many) {}
};

/// Calls `visit` for each combination of the nodes' outputs, which it finds in `values`. The last node varies
/// slowest, as the operands of jq's operators do.
bool each_combination(std::span<const Node* const> nodes, Run& run, Value input, Env env, Value* values,
                      FunctionRef<bool()> visit);

/// Owns a program's nodes and constants.
class Graph {
 public:
  template <class T, class... Args>
  T* add(Args&&... arguments) {
    auto* node = new T(std::forward<Args>(arguments)...);
    adopt(node);
    return node;
  }
  size_t size() const { return nodes_.size(); }

  /// Where a function's body will be, for calls that are compiled before it is.
  const Node*& add_body() { return bodies_.emplace_front(); }

  /// A copy of `value` that lives as long as the program.
  Value keep(Value value);
  const Node* constant(Value value);
  /// A constant for a node that ignores its input, if all its operands are constants and it raises nothing.
  const Node* fold(const Node* node, std::span<const Node* const> operands);

 private:
  void adopt(Node* node);

  std::vector<std::unique_ptr<Node>> nodes_;
  std::forward_list<const Node*> bodies_;
  Arena constants_{size_t{512} << 20};
};

}  // namespace weir::jq
