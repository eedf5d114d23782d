#include "jq/access.hpp"
#include "jq/nodes/nodes.hpp"
#include "record/edit.hpp"

namespace weir::jq {
namespace {

class Collection final : public Node {
 public:
  explicit Collection(const Node* elements) : Node(false), elements_(*elements) {}
  Value single(Run& run, Value input, Env env) const override {
    ArrayBuilder array(run.arena);
    const bool ended = elements_.each(run, input, env, [&](Value element) {
      array.add(element);
      return true;
    });
    return ended ? array.finish() : raised;
  }

 private:
  const Node& elements_;
};

/// `[a, b, c]` where none is a generator.
class Tuple final : public Node {
 public:
  explicit Tuple(std::span<const Node* const> elements)
      : Node(false), elements_(elements.begin(), elements.end()) {}
  Value single(Run& run, Value input, Env env) const override {
    Value* const begin = run.arena.allocate<Value>(elements_.size());
    Value* end = begin;
    for (const Node* element : elements_) {
      const Value value = element->single(run, input, env);
      if (is_raised(value)) return raised;
      if (!is_signal(value)) *end++ = value;
    }
    return Value::array({begin, end});
  }

 private:
  Nodes elements_;
};

/// An object whose keys are constant and differ, and none of whose values is a generator.
class FixedObject final : public Node {
 public:
  explicit FixedObject(const Nodes& parts) : Node(false) {
    for (size_t i = 0; i < parts.size(); i += 2) fields_.push_back({parts[i]->constant(), parts[i + 1]});
  }
  Value single(Run& run, Value input, Env env) const override {
    auto* const begin = run.arena.allocate<Member>(fields_.size());
    Member* end = begin;
    for (const Field& field : fields_) *end++ = {field.key, JQ_TRY(field.value->single(run, input, env))};
    return Value::object({begin, end});
  }

 private:
  struct Field {
    Value key;
    const Node* value;
  };
  std::vector<Field> fields_;
};

class Object final : public Node {
 public:
  Object(Nodes parts, bool distinct_keys)
      : Node(any_many(parts)), parts_(std::move(parts)), distinct_keys_(distinct_keys) {}

  bool each(Run& run, Value input, Env env, Emit<Value> emit) const override {
    const std::span members(run.arena.allocate<Member>(parts_.size() / 2), parts_.size() / 2);
    return fill({run, input, env, members, emit}, 0);
  }

 private:
  struct Work {
    Run& run;
    Value input;
    Env env;
    std::span<Member> members;
    Emit<Value> emit;
  };

  bool fill(const Work& work, size_t done) const {
    Run& run = work.run;
    if (done == work.members.size()) return work.emit(finish(run.arena, work.members));
    return for_each(*parts_[2 * done], run, work.input, work.env, [&](Value key) {
      return for_each(*parts_[(2 * done) + 1], run, work.input, work.env, [&](Value value) {
        if (!key.is(Kind::string)) return !is_raised(refuse_key(run, key));
        work.members[done] = {as_key(key, run.arena), value};
        return fill(work, done + 1);
      });
    });
  }

  Value finish(Arena& arena, std::span<const Member> members) const {
    if (distinct_keys_ || members.size() == 1) return Value::object(many() ? arena.copy(members) : members);
    ObjectBuilder object(arena, members.size());
    for (const Member& member : members) object.set(member.key, member.value);
    return object.finish();
  }

  Nodes parts_;
  bool distinct_keys_;
};

class Interpolation final : public Node {
 public:
  explicit Interpolation(Nodes parts) : Node(any_many(parts)), parts_(std::move(parts)) {}

  Value single(Run& run, Value input, Env env) const override {
    auto* strings = run.arena.allocate<Value>(parts_.size());
    for (size_t i = parts_.size(); i-- > 0;) strings[i] = JQ_TRY(parts_[i]->single(run, input, env));
    return run.concatenate({strings, parts_.size()});
  }
  bool each(Run& run, Value input, Env env, Emit<Value> emit) const override {
    if (!many()) return Node::each(run, input, env, emit);
    auto* strings = run.arena.allocate<Value>(parts_.size());
    return each_combination(parts_, run, input, env, strings,
                            [&] { return emit(run.concatenate({strings, parts_.size()})); });
  }

 private:
  Nodes parts_;
};

bool has_distinct_constant_keys(const Nodes& parts) {
  Arena arena;
  ObjectBuilder seen(arena);
  for (size_t i = 0; i < parts.size(); i += 2) {
    if (parts[i]->constant().is(Kind::string)) seen.set(parts[i]->constant(), Value::null());
  }
  return 2 * seen.size() == parts.size();
}

}  // namespace

const Node* make_array(Graph& graph, const Node* elements) {
  std::span<const Node* const> branches = comma_branches(*elements);
  if (branches.empty()) branches = {&elements, 1};
  if (any_many(branches)) return graph.add<Collection>(elements);
  return graph.fold(graph.add<Tuple>(branches), branches);
}

const Node* make_object(Graph& graph, Nodes parts) {
  const bool distinct_keys = has_distinct_constant_keys(parts);
  if (distinct_keys && !any_many(parts)) return graph.fold(graph.add<FixedObject>(parts), parts);
  return graph.add<Object>(std::move(parts), distinct_keys);
}

const Node* make_interpolation(Graph& graph, Nodes parts) {
  return graph.add<Interpolation>(std::move(parts));
}

}  // namespace weir::jq
