#include "jq/access.hpp"
#include "jq/nodes/nodes.hpp"

namespace weir::jq {
namespace {

// `.[key]?`; the usual mismatches are found without making an error message.
Value optional_index(Run& run, Value container, Value key) {
  const bool unfit =
      key.is(Kind::string) ? !container.is(Kind::object) : key.is(Kind::number) && !container.is(Kind::array);
  if (unfit && !container.is(Kind::null)) return nothing;
  const Value child = index(run, container, key);
  return is_signal(child) ? nothing : child;
}

template <class Item, class F>
bool emit_at(Run& run, Item parent, Value key, bool optional, F&& emit) {
  if (!has_path(parent)) {
    run.fail("Invalid path expression near attempt to access element {} of {}", run.excerpt(key),
             run.excerpt(value_of(parent)));
    return false;
  }
  const Value child = (optional ? optional_index : index)(run, value_of(parent), key);
  return is_signal(child) ? optional : emit_child(parent, key, child, emit);
}

/// `.`, and any chain of constant keys after it.
class KeyPath : public Node {
 public:
  explicit KeyPath(std::vector<Value> chain) : Node(false), keys(std::move(chain)) {}

  Value single(Run& run, Value input, Env) const override {
    for (const Value key : keys) input = JQ_TRY(index(run, input, key));
    return input;
  }
  bool each_place(Run& run, Place input, Env, Emit<Place> emit) const override {
    return follow(run, input, keys, emit);
  }
  bool editable() const override { return true; }
  Value edit(Run& run, Value input, Env, Change change) const override {
    return edit_path(run, input, keys, change);
  }

  const std::vector<Value> keys;

 private:
  static bool follow(Run& run, Place from, std::span<const Value> rest, Emit<Place> emit) {
    if (rest.empty()) return emit(from);
    run.descend();
    return emit_at(run, from, rest[0], false,
                   [&](Place child) { return follow(run, child, rest.subspan(1), emit); });
  }
};

/// A path that starts with a name. Knowing roughly how long that is makes each comparison two loads.
template <size_t shortest, size_t longest>
class Field final : public KeyPath {
 public:
  Field(std::vector<Value> chain, const Node* rest)
      : KeyPath(std::move(chain)), name_(keys[0].raw()), rest_(rest) {}

  [[gnu::flatten]] Value single(Run& run, Value input, Env env) const override {
    if (input.form() != Form::parsed_object && input.form() != Form::object) [[unlikely]]
      return indirect(run, input, env);
    const std::string_view name = name_;
    if (name.size() < shortest || name.size() > longest) std::unreachable();
    const Value member = or_null(input.get(name, run.arena));
    return rest_ == nullptr ? member : rest_->single(run, member, env);
  }

 private:
  [[gnu::noinline]] Value indirect(Run& run, Value input, Env env) const {
    const Value member =
        input.is(Kind::object) ? or_null(input.get(name_, run.arena)) : JQ_TRY(index(run, input, keys[0]));
    return rest_ == nullptr ? member : rest_->single(run, member, env);
  }

  std::string_view name_;
  const Node* rest_;
};

const Node* make_key_path(Graph& graph, std::vector<Value> keys) {
  constexpr size_t most_specialised = 8;
  if (keys.empty() || keys.size() > most_specialised || !keys[0].is(Kind::string))
    return graph.add<KeyPath>(std::move(keys));
  const Node* rest = keys.size() == 1 ? nullptr : make_key_path(graph, {keys.begin() + 1, keys.end()});
  const size_t size = keys[0].raw().size();
  if (size >= 2 && size <= 3) return graph.add<Field<2, 3>>(std::move(keys), rest);
  if (size >= 4 && size <= 7) return graph.add<Field<4, 7>>(std::move(keys), rest);
  if (size >= 8 && size <= 16) return graph.add<Field<8, 16>>(std::move(keys), rest);
  return graph.add<Field<0, SIZE_MAX>>(std::move(keys), rest);
}

class Index final : public PathNode<Index> {
 public:
  Index(const Node* target, const Node* key, bool optional)
      : PathNode(target->many() || key->many()), target_(*target), key_(*key), optional_(optional) {}

  Value single(Run& run, Value input, Env env) const override {
    const Value key = JQ_TRY(key_.single(run, input, env));
    return (optional_ ? optional_index : index)(run, JQ_TRY(target_.single(run, input, env)), key);
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    return for_each(key_, run, value_of(input), env, [&](Value key) {
      return for_each(target_, run, input, env,
                      [&](Item parent) { return emit_at(run, parent, key, optional_, emit); });
    });
  }
  bool editable() const override { return !key_.many() && target_.editable(); }
  Value edit(Run& run, Value input, Env env, Change change) const override {
    const Value key = key_.single(run, input, env);
    if (is_signal(key)) return is_nothing(key) ? untouched : raised;
    return target_.edit(run, input, env, [&](Value parent) {
      return optional_ && is_signal(optional_index(run, parent, key)) ? untouched
                                                                      : edit_at(run, parent, key, change);
    });
  }

 private:
  const Node& target_;
  const Node& key_;
  bool optional_;
};

class Slice final : public PathNode<Slice> {
 public:
  Slice(const Node* target, const Node* from, const Node* to, bool optional)
      : PathNode(target->many() || from->many() || to->many()),
        target_(*target),
        from_(*from),
        to_(*to),
        optional_(optional) {}

  Value single(Run& run, Value input, Env env) const override {
    const Value from = JQ_TRY(from_.single(run, input, env));
    const Value to = JQ_TRY(to_.single(run, input, env));
    const Value part = slice(run, JQ_TRY(target_.single(run, input, env)), from, to);
    return optional_ && is_signal(part) ? nothing : part;
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    return for_each(from_, run, value_of(input), env, [&](Value from) {
      return to_.each(run, value_of(input), env, [&](Value to) {
        const Value key = slice_key(run, from, to);
        return for_each(target_, run, input, env,
                        [&](Item parent) { return emit_at(run, parent, key, optional_, emit); });
      });
    });
  }

 private:
  const Node& target_;
  const Node& from_;
  const Node& to_;
  bool optional_;
};

/// `.[] | then`, or `.[]` alone if `then` is null.
class Iteration final : public PathNode<Iteration> {
 public:
  Iteration(bool is_optional, const Node* next) : PathNode(true), optional(is_optional), then(next) {}

  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    const Value container = value_of(input);
    if (!has_path(input)) {
      run.fail("Invalid path expression near attempt to iterate through {}", run.excerpt(container));
      return false;
    }
    if (container.kind() < Kind::array) return optional || !is_raised(refuse_iteration(run, container));
    if (then == nullptr) return each_child(run, input, emit);
    return each_child(run, input, [&](Item child) { return for_each(*then, run, child, env, emit); });
  }
  bool editable() const override { return then == nullptr || then->editable(); }
  Value edit(Run& run, Value input, Env env, Change change) const override {
    if (input.kind() < Kind::array) return optional ? untouched : refuse_iteration(run, input);
    if (then == nullptr) return edit_children(run, input, change);
    return edit_children(run, input, [&](Value child) { return then->edit(run, child, env, change); });
  }

  const bool optional;
  const Node* const then;
};

class Pipe final : public PathNode<Pipe> {
 public:
  Pipe(const Node* from, const Node* to)
      : PathNode(from->many() || to->many()),
        left(*from),
        right(*to),
        editable_(from->editable() && to->editable()) {}

  Value single(Run& run, Value input, Env env) const override {
    return right.single(run, JQ_TRY(left.single(run, input, env)), env);
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    return for_each(left, run, input, env, [&](Item item) { return for_each(right, run, item, env, emit); });
  }
  bool editable() const override { return editable_; }
  Value edit(Run& run, Value input, Env env, Change change) const override {
    run.descend();
    return left.edit(run, input, env, [&](Value inner) { return right.edit(run, inner, env, change); });
  }

  const Node& left;
  const Node& right;

 private:
  bool editable_;
};

// One node that does the work of both, if there is one.
const Node* fused(Graph& graph, const Node* left, const Node* right) {
  const auto* head = dynamic_cast<const KeyPath*>(left);
  const auto* tail = dynamic_cast<const KeyPath*>(right);
  if (head != nullptr && head->keys.empty()) return right;
  if (tail != nullptr && tail->keys.empty()) return left;
  if (head != nullptr && tail != nullptr) {
    std::vector<Value> keys = head->keys;
    keys.insert(keys.end(), tail->keys.begin(), tail->keys.end());
    return make_key_path(graph, std::move(keys));
  }
  const auto* iteration = dynamic_cast<const Iteration*>(left);
  if (iteration == nullptr) return nullptr;
  const Node* then = iteration->then == nullptr ? right : fused(graph, iteration->then, right);
  return then == nullptr ? nullptr : graph.add<Iteration>(iteration->optional, then);
}

}  // namespace

const Node* make_identity(Graph& graph) { return make_key_path(graph, {}); }

const Node* make_pipe(Graph& graph, const Node* left, const Node* right) {
  if (const Node* both = fused(graph, left, right)) return both;
  if (const auto* pipe = dynamic_cast<const Pipe*>(left)) {
    if (const Node* both = fused(graph, &pipe->right, right)) return graph.add<Pipe>(&pipe->left, both);
  }
  return graph.add<Pipe>(left, right);
}

const Node* make_index(Graph& graph, const Node* target, const Node* key, bool optional) {
  if (optional || !key->constant().present()) return graph.add<Index>(target, key, optional);
  return make_pipe(graph, target, make_key_path(graph, {key->constant()}));
}

const Node* make_slice(Graph& graph, const Node* target, const Node* from, const Node* to, bool optional) {
  return graph.add<Slice>(target, from, to, optional);
}

const Node* make_iteration(Graph& graph, bool optional) { return graph.add<Iteration>(optional, nullptr); }

std::span<const Value> constant_path(const Node& node) {
  const auto* path = dynamic_cast<const KeyPath*>(&node);
  return path == nullptr ? std::span<const Value>() : path->keys;
}

}  // namespace weir::jq
